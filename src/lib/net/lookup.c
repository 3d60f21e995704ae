#include "net/lookup.h"

#include "net/thread.h"

#include <netdb.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct lookup {
    atomic_int owners; /* the caller and the thread; the last one frees it */
    atomic_int error;
    int bell;
    int family;
    pthread_t thread;
    struct addresses found;
    char name[];
};

static void drop(struct lookup *lookup)
{
    if (atomic_fetch_sub(&lookup->owners, 1) > 1)
        return;
    close_fd(&lookup->bell);
    free(lookup);
}

static void deliver(struct lookup *lookup, int error)
{
    atomic_store(&lookup->error, error);
    bell_ring(lookup->bell);
    drop(lookup);
}

static void resolve(void *argument)
{
    struct lookup *lookup = argument;
    struct addrinfo hints = {.ai_family = lookup->family, .ai_socktype = SOCK_STREAM};
    struct addrinfo *first = NULL;
    int error = getaddrinfo(lookup->name, NULL, &hints, &first);
    struct addresses *found = &lookup->found;
    for (struct addrinfo *a = first; a && found->count < LOOKUP_ADDRESSES; a = a->ai_next)
        found->list[found->count++] = address_from_socket(a->ai_addr, a->ai_addrlen);
    if (first)
        freeaddrinfo(first);
    deliver(lookup, error);
}

static void resolve_reverse(void *argument)
{
    struct lookup *lookup = argument;
    const union address *address = &lookup->found.list[0];
    deliver(lookup, getnameinfo(&address->any, address_length(address), lookup->name, NI_MAXHOST,
                                NULL, 0, NI_NAMEREQD));
}

static struct lookup *launch(struct lookup *lookup, void (*run)(void *))
{
    lookup->bell = bell_open();
    atomic_init(&lookup->owners, 2);
    atomic_init(&lookup->error, EAI_INPROGRESS);
    if (lookup->bell >= 0 && thread_start(&lookup->thread, run, lookup))
        return lookup;
    close_fd(&lookup->bell);
    free(lookup);
    return NULL;
}

struct lookup *lookup_start(const char *name, int family)
{
    size_t size = strlen(name) + 1;
    struct lookup *lookup = calloc(1, sizeof *lookup + size);
    if (!lookup)
        return NULL;
    memcpy(lookup->name, name, size);
    lookup->family = family;
    return launch(lookup, resolve);
}

struct lookup *lookup_start_reverse(const union address *address)
{
    struct lookup *lookup = calloc(1, sizeof *lookup + NI_MAXHOST);
    if (!lookup)
        return NULL;
    lookup->found.list[0] = *address;
    return launch(lookup, resolve_reverse);
}

int lookup_fd(const struct lookup *lookup)
{
    return lookup->bell;
}

const char *lookup_answer(struct lookup *lookup, struct addresses *addresses)
{
    int error = atomic_load(&lookup->error);
    if (error)
        return gai_strerror(error);
    *addresses = lookup->found;
    return NULL;
}

const char *lookup_name(struct lookup *lookup)
{
    return atomic_load(&lookup->error) ? NULL : lookup->name;
}

void lookup_release(struct lookup *lookup)
{
    if (atomic_load(&lookup->error) == EAI_INPROGRESS)
        pthread_detach(lookup->thread);
    else
        pthread_join(lookup->thread, NULL);
    drop(lookup);
}
