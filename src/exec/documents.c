#include "exec/documents.h"

#include "cli/child.h"
#include "net/clock.h"
#include "net/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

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

/* For free(); NULL unless all of the text is of that encoding. */
static char *recode(const struct text *text, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return NULL;
    char *from = text->data;
    size_t left = text->length;
    size_t room = 2 * left;
    char *utf8 = calloc(room + 1, 1);
    char *to = utf8;
    if (utf8 && (iconv(converter, &from, &left, &to, &room) == (size_t)-1 ||
                 strlen(utf8) != (size_t)(to - utf8))) {
        free(utf8);
        utf8 = NULL;
    }
    iconv_close(converter);
    return utf8;
}

/* Windows PowerShell saves a command's output as UTF-16. */
static char *decode(const struct text *text)
{
    const unsigned char *bytes = (const unsigned char *)text->data;
    if (text->length >= 2 && (bytes[0] == 0xff || bytes[1] == 0))
        return recode(text, "UTF-16LE");
    if (text->length >= 2 && (bytes[0] == 0xfe || bytes[0] == 0))
        return recode(text, "UTF-16BE");
    char *utf8 = recode(text, "UTF-8");
    return utf8 ? utf8 : recode(text, "ISO-8859-1");
}

/* Not a log line such as "[INFO] ready" or "[  5] 0.0-1.0 sec". */
static bool starts_document(const char *at)
{
    if (*at != '[')
        return *at == '{';
    at += 1 + strspn(at + 1, BLANKS);
    return *at == '{' || *at == '[';
}

static int lines_before(const char *start, const char *at)
{
    int count = 0;
    for (; start != at; start++)
        count += *start == '\n';
    return count;
}

static void split(const char *text, const char *name, size_t flags, json_t *documents,
                  struct failure *failure)
{
    const char *end = text + strlen(text);
    for (const char *at = text; *(at += strspn(at, BLANKS));) {
        if (strncmp(at, BYTE_ORDER_MARK, 3) == 0) {
            at += 3;
        } else if (!starts_document(at)) {
            at += strcspn(at, "\r\n");
        } else {
            json_error_t error;
            json_t *document = json_from_text_with(at, (size_t)(end - at), flags, &error);
            if (json_array_append_new(documents, document) != 0) {
                failure_set(failure, CAUSE_INPUT, "%s is not JSON at line %d, column %d: %s", name,
                            lines_before(text, at) + error.line, error.column, error.text);
                return;
            }
            at += error.position;
        }
    }
}

json_t *documents_parse(const struct text *text, const char *name, bool allows_repeated_keys,
                        struct failure *failure)
{
    size_t flags = JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL |
                   (allows_repeated_keys ? 0 : JSON_REJECT_DUPLICATES);
    char *utf8 = text->failed || text->length == 0 ? NULL : decode(text);
    json_t *documents = json_array();
    if (utf8)
        split(utf8, name, flags, documents, failure);
    free(utf8);
    if (text->failed)
        failure_set(failure, CAUSE_INPUT, "%s is longer than %d MB", name,
                    CHILD_OUTPUT_BYTES >> 20);
    if (json_array_size(documents) == 0)
        failure_set(failure, CAUSE_INPUT, "%s %s", name,
                    text->length ? "holds no JSON object; the tool may need a flag such as --json"
                                 : "is empty");
    if (!has_failed(failure))
        return documents;
    json_decref(documents);
    return NULL;
}
