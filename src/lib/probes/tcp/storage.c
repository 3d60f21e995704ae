#include "probes/tcp/storage.h"

#include "net/clock.h"
#include "record/record.h"
#include "session/links.h"

#include <errno.h>
#include <sys/ioctl.h>

#define CLIENT_SCRATCH_BYTES (UINT64_C(4) << 30)
#define DRAIN_STEP MILLISECOND

bool storage_validate(const struct tcp_options *options, const struct settings *settings,
                      struct failure *failure)
{
    if ((options->from_file || options->to_disk) &&
        (options->iperf3 || options->iperf2 || settings->bidir))
        return failure_set(failure, CAUSE_USAGE,
                           "--from-file and --to-disk need a sonded, and one direction at a time");
    if (options->from_file && settings->reverse)
        return failure_set(failure, CAUSE_USAGE,
                           "--from-file cannot go with --reverse: a server reads no file for a "
                           "client, so run the test from the other end");
    return !options->scratch || (options->to_disk && settings->reverse) ||
           failure_set(failure, CAUSE_USAGE,
                       "--scratch goes with --to-disk --reverse; the server has its own");
}

static bool open_scratch(struct storage *storage, struct session *session)
{
    const char *folder = session->is_client ? storage->options.scratch : session->scratch.folder;
    if (!folder && session->is_client)
        return failure_set(&session->failure, CAUSE_USAGE,
                           "--to-disk --reverse writes here, so name a folder with --scratch");
    if (!folder)
        return failure_set(&session->failure, CAUSE_UNSUPPORTED,
                           "--to-disk: sonded on %s writes nothing unless it is started with "
                           "--scratch DIR",
                           session->local_name);
    storage->writes = true;
    storage->disk = disk_open_scratch(
        folder, session->is_client ? CLIENT_SCRATCH_BYTES : (uint64_t)session->scratch.bytes);
    return storage->disk || failure_set_errno(&session->failure, "cannot make a scratch file on %s",
                                              session->local_name);
}

bool storage_open(struct storage *storage, struct session *session,
                  const struct tcp_options *options)
{
    storage->options = *options;
    if (options->to_disk && !session_sends(session, session->settings->reverse ? REVERSE : FORWARD))
        return open_scratch(storage, session);
    if (!options->from_file)
        return true;
    storage->disk = disk_open_source(options->from_file, &session->failure);
    if (storage->disk && tcp_is_quick(options))
        storage->options.bytes = (int64_t)disk_size(storage->disk);
    return storage->disk;
}

bool storage_check(const struct storage *storage, struct session *session)
{
    errno = storage->disk ? disk_error(storage->disk) : 0;
    if (errno == 0)
        return true;
    if (storage->writes)
        return failure_set_errno(&session->failure, "cannot write to the scratch disk of %s",
                                 session->local_name);
    if (errno == ENODATA)
        return failure_set(&session->failure, CAUSE_INPUT, "%s shrank while it was being sent",
                           storage->options.from_file);
    return failure_set(&session->failure, CAUSE_INPUT, "cannot read %s: %m",
                       storage->options.from_file);
}

static bool has_unread_data(const struct storage *storage, struct session *session)
{
    int bytes = 0;
    for (size_t i = 0; i < (size_t)storage->options.streams; i++)
        if (ioctl(links_fd(session, LINK_TCP, i), FIONREAD, &bytes) == 0 && bytes > 0)
            return true;
    return false;
}

bool storage_drain(const struct storage *storage, struct session *session)
{
    for (bool is_empty = false; storage->writes && storage_check(storage, session);) {
        is_empty = is_empty || !has_unread_data(storage, session);
        if (is_empty && disk_commit(storage->disk))
            break;
        if (session_poll(session, NULL, 0, clock_monotonic() + DRAIN_STEP) == WAKE_OVER)
            return false;
    }
    return storage_check(storage, session);
}

void storage_report(const struct disk *disk, json_t *host)
{
    struct disk_usage usage = disk_usage(disk);
    record_set_text(host, KEY_DATA_PATH, usage.is_direct ? "disk-direct" : "disk-buffered");
    record_set_count(host, KEY_DISK_BYTES, (int64_t)usage.bytes);
    record_set(host, KEY_DISK_BPS, 8 * (double)usage.bytes / usage.busy_s);
    record_set(host, KEY_DISK_BUSY_RATIO, usage.busy_s / usage.span_s);
}
