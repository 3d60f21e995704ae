#include "probes/check/estimate/place.h"

#include <math.h>
#include <string.h>

enum hop_state { HOP_UNKNOWN, HOP_UNDECIDED, HOP_CLEAN, HOP_FAULTY };
enum { FEWEST_ANSWERS = 3 };

/* Of the idle probes: a router that answers fewer is rationing its ICMP. */
static const double LEAST_ANSWERED = 0.7;
/* A hop is cleared, or found to lose more than the path does, at odds of a hundred to one. */
static const double UNLIKELY = 0.01;

/* The chance of at most `k` losses in `n` packets. */
static double at_most(double k, double n, double loss)
{
    if (loss >= 1 || k < 0)
        return k >= n;
    double sum = 0;
    double log_term = n * log1p(-loss);
    for (int i = 0; i <= (int)k; i++) {
        sum += exp(log_term);
        log_term += log((n - i) / (i + 1) * loss / (1 - loss));
    }
    return sum;
}

static enum hop_state judge_loss(const struct hop_answers *hop, double loss)
{
    double lost = hop->sent - hop->answered;
    if (hop->answered > 0 && lost <= loss * hop->sent / 8 &&
        at_most(lost, hop->sent, loss) < UNLIKELY)
        return HOP_CLEAN;
    /* Probes can fare a little worse than the load does, but not twice as badly. */
    double worst = fmin(2 * loss, (1 + loss) / 2);
    bool rations = hop->idle_answered < fmax(LEAST_ANSWERED * hop->idle_sent, FEWEST_ANSWERS) ||
                   1 - at_most(lost - 1, hop->sent, worst) < UNLIKELY;
    if (rations)
        return HOP_UNKNOWN;
    return lost >= fmax(FEWEST_ANSWERS, loss * hop->sent / 3) ? HOP_FAULTY : HOP_UNDECIDED;
}

static enum hop_state judge_queue(const struct hop_answers *hop, double queue)
{
    if (hop->answered < FEWEST_ANSWERS)
        return HOP_UNKNOWN;
    return hop->queue < queue / 4 ? HOP_CLEAN : hop->queue > queue / 2 ? HOP_FAULTY : HOP_UNKNOWN;
}

static struct place place_by(const struct hop_table *table, double size,
                             enum hop_state (*judge)(const struct hop_answers *, double))
{
    struct place place = {.by = table->count + 1};
    for (size_t hop = table->count; hop > 0 && !place.after; hop--) {
        enum hop_state state = judge(&table->routers[hop - 1], size);
        place.after = state == HOP_CLEAN ? hop : 0;
        place.by = state == HOP_FAULTY ? hop : place.by;
        place.undecided = state == HOP_UNDECIDED || (place.undecided && state != HOP_FAULTY);
    }
    if (place.by <= table->count)
        memcpy(place.address, table->routers[place.by - 1].address, sizeof place.address);
    return place;
}

void hop_table_add(struct hop_table *table, const struct hop_table *more)
{
    for (size_t i = 0; i < table->count && table->count == more->count; i++) {
        table->routers[i].idle_sent += more->routers[i].idle_sent;
        table->routers[i].idle_answered += more->routers[i].idle_answered;
        table->routers[i].sent += more->routers[i].sent;
        table->routers[i].answered += more->routers[i].answered;
    }
}

struct place place_queue(const struct hop_table *table, double queue)
{
    return place_by(table, queue, judge_queue);
}

struct place place_loss(const struct hop_table *table, double loss)
{
    return place_by(table, loss, judge_loss);
}
