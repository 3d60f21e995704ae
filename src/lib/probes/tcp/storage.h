/* The disks at one end of a TCP test: --from-file and --to-disk. */
#pragma once

#include "net/disk.h"
#include "probes/tcp/options.h"
#include "session/session.h"

/* Starts zeroed. A test with a disk has one direction, so an end has one disk at most. */
struct storage {
    struct disk *disk;          /* or NULL */
    struct tcp_options options; /* the test's, with a file's size as its length if it has none */
    bool writes;
};

bool storage_validate(const struct tcp_options *options, const struct settings *settings,
                      struct failure *failure);

/* The client reads and writes where its user says, and the server only where its own does. */
bool storage_open(struct storage *storage, struct session *session,
                  const struct tcp_options *options);

/* Fails the session if the disk has failed. */
bool storage_check(const struct storage *storage, struct session *session);

/* Once the sender has finished: waits until all that the streams have received is committed. */
bool storage_drain(const struct storage *storage, struct session *session);

/* Adds a halted disk's figures to those of its host. */
void storage_report(const struct disk *disk, json_t *host);
