#include "probes/mtu/estimate/search.h"

#include "base/debug.h"
#include "base/macros.h"

enum {
    GRID_POINTS = 7,
    CHALLENGERS = 4, /* a round's probes of one byte more than what passes */
    LONGEST_ROUND = 16,
    MOST_CAUTION = 5,
    ROUNDS_WITHOUT_ANY_ANSWER = 6,
    ROUNDS_WITHOUT_ANSWER = 9,
};

/* Jumbo Ethernet, SONET, Ethernet, PPPoE, IP in IP, GRE, VXLAN, WireGuard, VPNs, IPv6's least. */
static const size_t common_sizes[] = {9000, 4470, 1500, 1492, 1480, 1476, 1450, 1420, 1400, 1280};

/* Between the probes of a round, by caution. The last lets a jumbo packet cross at 512 kbit/s. */
static const nanos gaps_ms[MOST_CAUTION + 1] = {1, 2, 6, 18, 50, 150};

void mtu_search_init(struct mtu_search *search, size_t ceiling, nanos rtt, nanos now)
{
    *search = (struct mtu_search){.ceiling = ceiling, .rtt = rtt, .due = now, .witnessed = true};
}

static size_t times_lost(const struct mtu_search *search, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < search->sent; i++)
        count += search->probes[i].lost && search->probes[i].size == size;
    return count;
}

/* The least size that seems not to pass; above the ceiling if there is none. */
static size_t least_suspect(const struct mtu_search *search)
{
    size_t least = search->ceiling + 1;
    for (size_t i = 0; i < search->sent; i++)
        if (search->probes[i].lost && search->probes[i].size > search->passes)
            least = MIN(least, search->probes[i].size);
    return least;
}

static bool is_common(size_t size)
{
    for (size_t i = 0; i < COUNT_OF(common_sizes); i++)
        if (common_sizes[i] == size)
            return true;
    return false;
}

static void plan(struct mtu_search *search, size_t size, size_t copies)
{
    for (size_t i = 0; i < copies; i++)
        search->probes[search->planned++] =
            (struct mtu_probe){.size = (uint32_t)size, .round = search->rounds};
}

static void plan_between(struct mtu_search *search, size_t low, size_t high)
{
    /* Or a chance loss would stand until the search had closed in on it. */
    plan(search, high, 1);
    size_t before = search->planned;
    for (size_t i = 0; i < COUNT_OF(common_sizes); i++)
        if (common_sizes[i] > low && common_sizes[i] < high)
            plan(search, common_sizes[i], 1);
    if (search->planned > before)
        return;
    size_t points = MIN(GRID_POINTS, high - low - 1);
    for (size_t i = points; i > 0; i--)
        plan(search, low + (high - low) * i / (points + 1), 1);
}

static void plan_round(struct mtu_search *search)
{
    size_t low = search->passes;
    size_t high = least_suspect(search);
    search->rounds++;
    DEBUG_STEP("mtu: round %u searches above %zu bytes, which pass, and below %zu",
               (unsigned)search->rounds, low, high);
    /* On a slow link the large probes can leave no room for the witness behind them. */
    if (search->rounds > 1 && low == 0)
        plan(search, MIN(MTU_WITNESS_BYTES, search->ceiling), 1);
    if (search->reported > low && times_lost(search, search->reported) < CHALLENGERS)
        plan(search, search->reported, 2);
    else if (high > search->ceiling)
        plan(search, search->ceiling, 2);
    else if (high == low + 1 || is_common(low))
        plan(search, low + 1, CHALLENGERS);
    else
        plan_between(search, low, high);
    search->first_witness = search->planned;
    plan(search, MIN(MTU_WITNESS_BYTES, search->ceiling), search->ration ? 1 : 2);
}

static void end_round(struct mtu_search *search, nanos now)
{
    bool rationed = search->ration && search->passes && (!search->witnessed || search->burst_spent);
    if (rationed)
        search->due = now + search->ration;
    search->burst_spent = rationed;
    if (search->witnessed || (rationed && search->unanswered == 0))
        search->caution -= search->caution > 0;
    else
        search->caution += search->caution < MOST_CAUTION;
    search->witnessed = false;
    unsigned patience = search->passes ? ROUNDS_WITHOUT_ANSWER : ROUNDS_WITHOUT_ANY_ANSWER;
    if (search->unanswered++ >= patience || search->planned + LONGEST_ROUND > MTU_MOST_PROBES)
        search->outcome = MTU_GAVE_UP;
    else
        plan_round(search);
}

size_t mtu_search_next(struct mtu_search *search, nanos now)
{
    if (search->outcome != MTU_SEARCHING || now < search->due)
        return 0;
    if (search->sent == search->planned)
        end_round(search, now);
    if (search->outcome != MTU_SEARCHING || now < search->due)
        return 0;
    size_t size = search->probes[search->sent++].size;
    if (search->sent < search->planned)
        search->due = now + gaps_ms[search->caution] * MILLISECOND;
    else
        search->due = now + search->rtt * 3 / 2 + ((40 * MILLISECOND) << search->caution);
    return size;
}

static void conclude(struct mtu_search *search)
{
    if (search->passes == search->ceiling || search->passes == search->reported ||
        times_lost(search, search->passes + 1) >= MTU_STRIKES)
        search->outcome = MTU_FOUND;
    if (search->outcome == MTU_FOUND)
        DEBUG_DECISION("mtu: %zu bytes pass; the interface takes %zu, ICMP reported %zu, and %zu "
                       "probes of one byte more were lost",
                       search->passes, search->ceiling, search->reported,
                       times_lost(search, search->passes + 1));
}

void mtu_search_answer(struct mtu_search *search, uint64_t number, nanos now)
{
    if (search->outcome != MTU_SEARCHING || number >= search->sent)
        return;
    struct mtu_probe *probes = search->probes;
    search->passes = MAX(search->passes, probes[number].size);
    if (search->reported < search->passes)
        search->reported = 0;
    for (size_t i = (size_t)number; i > 0 && probes[i - 1].round == probes[number].round; i--)
        probes[i - 1].lost = probes[i - 1].size > search->passes;
    search->unanswered = 0;
    if (number >= search->first_witness) {
        search->witnessed = true;
        search->due = now;
    }
    conclude(search);
}

bool mtu_search_report(struct mtu_search *search, size_t mtu)
{
    bool believable = mtu >= MAX(search->passes, MTU_WITNESS_BYTES) && mtu < search->ceiling;
    if (!believable || (search->reported && mtu >= search->reported))
        return false;
    search->reported = mtu;
    if (search->outcome == MTU_SEARCHING)
        conclude(search);
    return true;
}
