#include "session/internal.h"

#include "base/text.h"
#include "net/clock.h"

#include <stdio.h>
#include <sys/utsname.h>

void session_init(struct session *session, const struct settings *settings, bool is_client,
                  int cancel_fd)
{
    *session =
        (struct session){.settings = settings,
                         .is_client = is_client,
                         .origin = {.device = settings->bind_device, .tos = settings_tos(settings)},
                         .cancel_fd = cancel_fd,
                         .deadline = NEVER};
    if (settings->bind)
        address_parse(settings->bind, &session->origin.address);
    struct utsname host = {0};
    uname(&host);
    text_copy_printable(session->local_name, sizeof session->local_name, host.nodename);
}

void session_note_progress(struct session *session)
{
    if (session->control)
        session->control->last_heard = clock_monotonic();
}

void session_count(struct session *session, enum traffic traffic, uint64_t bytes)
{
    if (session->accountant && bytes > 0)
        session->accountant(session->accountant_context, traffic, (int64_t)bytes,
                            &session->failure);
}

nanos session_last_heard(const struct session *session)
{
    return session->control->last_heard;
}

void session_postpone_heartbeat(struct session *session)
{
    if (session->control)
        session->control->last_sent = clock_monotonic();
}

void session_report_interval(struct session *session, enum direction direction, const json_t *row)
{
    if (!session->listener)
        return;
    json_t *event = json_deep_copy(row);
    record_set_text(event, KEY_EVENT, "interval");
    record_set_text(event, KEY_DIRECTION, direction_name(direction));
    record_set_count(event, KEY_ROW, session->intervals_reported++);
    session->listener(session->listener_context, SONDE_EVENT_INTERVAL, event);
}

json_t *progress_event(const char *message)
{
    json_t *event = json_object();
    record_set_text(event, KEY_EVENT, "progress");
    record_set_text(event, KEY_MESSAGE, message);
    return event;
}

void session_report_progress(struct session *session, const char *format, ...)
{
    if (!session->listener)
        return;
    char message[HOST_NAME_BYTES + 200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    session->listener(session->listener_context, SONDE_EVENT_PROGRESS, progress_event(message));
}
