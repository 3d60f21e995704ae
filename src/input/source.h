/* A file as people save it, read as UTF-8 through a window of bounded size. It is in the encoding
 * that its byte order mark names, or else the one asked for, or else UTF-8. */
#pragma once

#include "base/encoding.h"
#include "base/failure.h"
#include "base/text.h"

#include <stdint.h>
#include <stdio.h>

enum { LINE_BYTES = 1 << 20, RECORD_BYTES = 64 << 20 };

struct source {
    const char *name;       /* for messages */
    const char *encoding;   /* the one in use */
    size_t limit;           /* on a line or a record; LINE_BYTES unless it is changed */
    size_t line;            /* of the next byte, from 1 */
    int64_t offset;         /* of the next byte, in the UTF-8 */
    struct failure failure; /* why the text ended early */

    FILE *file;
    iconv_t decoder;
    char raw[1 << 14];
    size_t raw_length;
    struct text window;
    size_t start;
    bool owns_file, is_after_return;
};

/* `path` is "-" for stdin, and `encoding` may be NULL. After a failure, the text is empty. */
bool source_open(struct source *source, const char *path, const char *encoding);

/* The same for a stream, which stays the caller's. NULL fails with errno. */
bool source_attach(struct source *source, FILE *file, const char *name, const char *encoding);

/* Passes on the source's failure, if it had one, and returns false then. */
bool source_close(struct source *source, struct failure *failure);

/* For source_peek. */
bool source_reach(struct source *source, size_t ahead);

/* The byte so far ahead of the next one. EOF at the end, and with a failure beyond the limit. */
static inline int source_peek(struct source *source, size_t ahead)
{
    bool is_there = source->start + ahead < source->window.length && ahead <= source->limit;
    return is_there || source_reach(source, ahead)
               ? (unsigned char)source->window.data[source->start + ahead]
               : EOF;
}

bool source_has(struct source *source, size_t ahead, const char *text);

/* Moves past bytes that were peeked at. They stay at the result until the next peek. */
char *source_take(struct source *source, size_t length);

struct line {
    char *text; /* without its end; the caller may change it, until the next peek */
    size_t length, number;
    bool is_ended, follows_zeros;
};

/* Lines end in LF, CR or both. What joining files or a crash leaves between them, byte order marks
 * and zeros, is passed over. False at the end. */
bool source_line(struct source *source, struct line *line);

/* Why the bytes are not text, to follow "line 3 "; or NULL. */
const char *text_fault(const char *bytes, size_t length);

bool is_encoding(const char *name);

#define ENCODING_ROW                                                                               \
    "encoding", .type = OPTION_TEXT, .value = "NAME", .accepts = is_encoding,                      \
                .example = "windows-1252",                                                         \
                .help = "of text that is not UTF-8 and has no byte order mark"
