#include "exec/documents.h"

#include "cli/child.h"
#include "input/json_stream.h"
#include "net/clock.h"
#include "net/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool documents_read(const char *path, nanos deadline, int cancel_fd, struct text *text,
                    struct failure *failure)
{
    if (!path && isatty(STDIN_FILENO))
        return failure_set(failure, CAUSE_USAGE, "name a COMMAND after --, or a file with --input");
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
    ssize_t length = fd < 0 ? -1 : 1;
    while (length > 0 && !text->failed && !has_failed(failure)) {
        struct pollfd fds[] = {{.fd = cancel_fd, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
        poll_until(fds, COUNT_OF(fds), deadline);
        char bytes[65536];
        if (fds[0].revents)
            failure_set(failure, CAUSE_CANCELLED, "interrupted");
        else if (clock_monotonic() >= deadline)
            failure_set(failure, CAUSE_TIMEOUT, "the input had not ended at the timeout");
        else if (fds[1].revents && (length = read(fd, bytes, sizeof bytes)) > 0)
            text_add_bytes(text, bytes, (size_t)length);
        text->failed |= text->length > CHILD_OUTPUT_BYTES;
    }
    if (length < 0)
        failure_set(failure, CAUSE_INPUT, "cannot read %s: %s", path ? path : "stdin",
                    strerror(errno));
    if (path)
        close_fd(&fd);
    return !has_failed(failure);
}

json_t *documents_parse(const struct text *text, const char *name, const char *encoding,
                        bool allows_repeated_keys, struct failure *failure)
{
    if (text->failed)
        failure_set(failure, CAUSE_INPUT, "%s is longer than %d MB", name,
                    CHILD_OUTPUT_BYTES >> 20);
    if (text->length == 0)
        failure_set(failure, CAUSE_INPUT, "%s is empty", name);
    if (has_failed(failure))
        return NULL;
    FILE *file = fmemopen(text->data, text->length, "r");
    struct source source;
    source_attach(&source, file, name, encoding);
    struct json_stream stream = {
        &source, JSON_DECODE_INT_AS_REAL | (allows_repeated_keys ? 0 : JSON_REJECT_DUPLICATES),
        .is_one_record = true};
    json_t *documents = json_array();
    for (struct json_piece piece; !has_failed(failure) && json_stream_next(&stream, &piece);)
        if (*piece.problem)
            failure_set(failure, CAUSE_INPUT, "%s:%zu: %s", name, piece.line, piece.problem);
        else if (piece.value && json_array_append_new(documents, piece.value) != 0)
            failure_set_errno(failure, "cannot read %s", name);
    source_close(&source, failure);
    if (file)
        fclose(file);
    if (json_array_size(documents) == 0)
        failure_set(failure, CAUSE_INPUT,
                    "%s holds no JSON object; the tool may need a flag such as --json", name);
    if (!has_failed(failure))
        return documents;
    json_decref(documents);
    return NULL;
}
