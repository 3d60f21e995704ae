#include "input/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool is_encoding(const char *name)
{
    /* After a slash come iconv's ways to drop or replace bytes. */
    iconv_t decoder = *name && !strchr(name, '/') ? decoder_open(name) : NULL;
    return decoder && iconv_close(decoder) == 0;
}

const char *text_fault(const char *bytes, size_t length)
{
    if (memchr(bytes, UNDECODED, length))
        return "is not UTF-8, or not in the encoding named; give one like --encoding windows-1252";
    return memchr(bytes, 0, length) ? "has a zero byte inside it; a crash may have cut it off"
                                    : NULL;
}

static bool fail_to_read(struct source *source)
{
    return failure_set(&source->failure, CAUSE_INPUT, "cannot read %s: %s", source->name,
                       strerror(errno));
}

static void fill(struct source *source)
{
    source->raw_length += fread(source->raw + source->raw_length, 1,
                                sizeof source->raw - source->raw_length, source->file);
    if (ferror(source->file))
        fail_to_read(source);
}

bool source_attach(struct source *source, FILE *file, const char *name, const char *encoding)
{
    *source = (struct source){.name = name, .limit = LINE_BYTES, .line = 1, .file = file};
    if (!file)
        return fail_to_read(source);
    fill(source);
    const char *head = source->raw;
    const char *marked = encoding_of_mark(head, source->raw_length);
    source->encoding = marked ? marked : encoding ? encoding : "UTF-8";
    if (strncmp(head, "\x1f\x8b", 2) == 0 || strncmp(head, "PK\3\4", 4) == 0)
        return failure_set(&source->failure, CAUSE_INPUT,
                           "%s is compressed, or a workbook; unpack it, or save it as CSV", name);
    if (!marked && !encoding && source->raw_length >= 4 && !head[0] != !head[1] &&
        !head[0] == !head[2])
        return failure_set(
            &source->failure, CAUSE_INPUT,
            "%s is not UTF-8; UTF-16 needs a byte order mark, or --encoding UTF-16%s", name,
            *head ? "LE" : "BE");
    source->decoder = decoder_open(source->encoding);
    if (!source->decoder)
        failure_set_errno(&source->failure, "cannot read %s as %s", name, source->encoding);
    return !has_failed(&source->failure);
}

bool source_open(struct source *source, const char *path, const char *encoding)
{
    if (strcmp(path, "-") == 0)
        return source_attach(source, stdin, "stdin", encoding);
    bool is_open = source_attach(source, fopen(path, "re"), path, encoding);
    source->owns_file = source->file != NULL;
    return is_open;
}

bool source_close(struct source *source, struct failure *failure)
{
    if (source->decoder)
        iconv_close(source->decoder);
    if (source->owns_file)
        fclose(source->file);
    free(source->window.data);
    return !has_failed(&source->failure) || failure_pass(failure, &source->failure);
}

bool source_reach(struct source *source, size_t ahead)
{
    struct text *window = &source->window;
    if (ahead > source->limit)
        return failure_set(&source->failure, CAUSE_INPUT,
                           "%s: line %zu, or the record that starts there, is longer than %zu MB",
                           source->name, source->line, source->limit >> 20);
    if (source->start > window->length / 2) {
        window->length -= source->start;
        memmove(window->data, window->data + source->start, window->length + 1);
        source->start = 0;
    }
    while (source->start + ahead >= window->length) {
        if (has_failed(&source->failure) || (source->raw_length == 0 && feof(source->file)))
            return false;
        char text[2 * sizeof source->raw];
        char *from = source->raw;
        size_t length = decoder_run(source->decoder, &from, &source->raw_length, feof(source->file),
                                    text, sizeof text);
        memmove(source->raw, from, source->raw_length);
        text_add_bytes(window, text, length);
        if (window->failed)
            return fail_to_read(source);
        if (length == 0)
            fill(source);
    }
    return true;
}

bool source_has(struct source *source, size_t ahead, const char *text)
{
    while (*text && source_peek(source, ahead++) == (unsigned char)*text)
        text++;
    return !*text;
}

char *source_take(struct source *source, size_t length)
{
    char *bytes = length ? source->window.data + source->start : "";
    for (size_t i = 0; i < length; i++) {
        source->line += bytes[i] == '\r' || (bytes[i] == '\n' && !source->is_after_return);
        source->is_after_return = bytes[i] == '\r';
    }
    source->start += length;
    source->offset += (int64_t)length;
    return bytes;
}

bool source_line(struct source *source, struct line *line)
{
    size_t start = 0;
    while (source_peek(source, start) == 0)
        start++;
    *line = (struct line){.number = source->line, .follows_zeros = start > 0};
    while (source_has(source, start, BYTE_ORDER_MARK))
        start += strlen(BYTE_ORDER_MARK);
    size_t end = start;
    int byte = 0;
    while ((byte = source_peek(source, end)) != EOF && byte != '\n' && byte != '\r')
        end++;
    line->is_ended = byte != EOF;
    if (!line->is_ended && (end == 0 || has_failed(&source->failure)))
        return false;
    line->text =
        source_take(source, end + line->is_ended + source_has(source, end, "\r\n")) + start;
    line->length = end - start;
    line->text[line->length] = '\0';
    return true;
}
