#include "run/this_box.h"

#include "base/debug.h"
#include "net/clock.h"
#include "net/lookup.h"
#include "run/section.h"

#include <ifaddrs.h>
#include <poll.h>
#include <string.h>
#include <sys/utsname.h>

/* The resolver turns to its second server after 5 s. */
#define LONGEST_LOOKUP (7 * SECOND)
/* Each takes a thread and a descriptor. */
enum { LOOKUPS_AT_ONCE = 64 };

struct search {
    const struct ini_section *found, *second;
    const struct ini_section *unresolved; /* the first */
};

static void note_match(struct search *search, const struct ini_section *host)
{
    if (!search->found)
        search->found = host;
    else if (!search->second)
        search->second = host;
}

static void search_names(const struct ini *ini, const char *name, struct search *search)
{
    const struct ini_section *end = ini->sections + ini->count;
    for (const struct ini_section *host = ini->sections; host != end; host++)
        if (section_is(host, "host") && !strcasecmp(host->name, name))
            note_match(search, host);
    if (search->found)
        return;
    for (const struct ini_section *host = ini->sections; host != end; host++)
        if (section_is(host, "host") && !strcasecmp(section_host_name(host).text, name))
            note_match(search, host);
}

static bool is_own_address(const union address *address, const struct ifaddrs *own)
{
    /* Debian gives a machine's own name 127.0.1.1, which no interface lists. */
    if (address_is_ipv4(address) &&
        ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
        return true;
    for (; own; own = own->ifa_next) {
        if (!own->ifa_addr || own->ifa_addr->sa_family != address->any.sa_family)
            continue;
        union address one = address_from_socket(own->ifa_addr, address_length(address));
        if (address_same_host(&one, address))
            return true;
    }
    return false;
}

static bool await_answer(struct lookup *lookup, nanos deadline, struct addresses *addresses)
{
    if (!lookup)
        return false;
    struct pollfd answer = {.fd = lookup_fd(lookup), .events = POLLIN};
    nanos left = deadline - clock_monotonic();
    return poll(&answer, 1, (int)(MAX(left, 0) / MILLISECOND)) == 1 &&
           !lookup_answer(lookup, addresses);
}

static void search_addresses(const struct ini_section *sections, size_t count,
                             const struct ifaddrs *own, struct search *search)
{
    struct lookup *lookups[LOOKUPS_AT_ONCE] = {0};
    for (size_t i = 0; i < count; i++)
        if (section_is(&sections[i], "host"))
            lookups[i] = lookup_start(section_host_name(&sections[i]).text, AF_UNSPEC);
    nanos deadline = clock_monotonic() + LONGEST_LOOKUP;
    for (size_t i = 0; i < count; i++) {
        struct addresses addresses = {.count = 0};
        if (section_is(&sections[i], "host") && !await_answer(lookups[i], deadline, &addresses) &&
            !search->unresolved)
            search->unresolved = &sections[i];
        bool is_own = false;
        for (size_t j = 0; j < addresses.count; j++)
            is_own |= is_own_address(&addresses.list[j], own);
        if (is_own)
            note_match(search, &sections[i]);
        if (lookups[i])
            lookup_release(lookups[i]);
    }
}

const struct ini_section *this_box_find(const struct ini *ini, const char *name,
                                        struct failure *failure)
{
    struct search search = {0};
    struct utsname machine = {0};
    uname(&machine);
    search_names(ini, name ? name : machine.nodename, &search);
    bool is_by_name = name || search.found;
    struct ifaddrs *own = NULL;
    if (!is_by_name && getifaddrs(&own) != 0) {
        failure_set_errno(failure, "cannot list this machine's addresses");
        return NULL;
    }
    for (size_t i = 0; own && i < ini->count; i += LOOKUPS_AT_ONCE)
        search_addresses(&ini->sections[i], MIN(ini->count - i, LOOKUPS_AT_ONCE), own, &search);
    if (own)
        freeifaddrs(own);

    size_t line = section_find(ini, "mesh")->line;
    if (search.found && search.second)
        ini_fail(ini, search.second->line, failure,
                 "both [host %s] and [host %s] are this box; choose one with --as NAME",
                 search.found->name, search.second->name);
    else if (!search.found && name)
        ini_fail(ini, line, failure, "there is no [host %s], which --as names", name);
    else if (!search.found)
        ini_fail(ini, line, failure,
                 "no [host] has this box's name, %s, or one of its addresses%s%s; add it, or say "
                 "which it is with --as NAME",
                 machine.nodename, search.unresolved ? ", and there is no address for " : "",
                 search.unresolved ? section_host_name(search.unresolved).text : "");
    else
        DEBUG_DECISION("mesh: this box is [host %s], by its %s", search.found->name,
                       is_by_name ? "name" : "address");
    return search.second ? NULL : search.found;
}
