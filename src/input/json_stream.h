/* The JSON in a text, however it is laid out, and among other lines. A broken piece costs only
 * itself. Past RECORD_BYTES or RECORD_VALUES in one, the source fails. */
#pragma once

#include "base/json.h"
#include "input/source.h"

/* A value takes up to 130 bytes of memory. A day of iperf3's intervals has nearly this many. */
enum { RECORD_VALUES = 2000000 };

/* Starts zeroed but for the first members. */
struct json_stream {
    struct source *source;
    size_t flags;       /* jansson's */
    size_t loose_flags; /* if not 0, for a second try after a repeated key or too large a number */
    bool is_one_record; /* arrays stay whole, and RECORD_VALUES is for all pieces together */

    size_t fed, values, open_arrays, indent;
};

struct json_piece {
    json_t *value;    /* the caller's; NULL for broken JSON, and for a line of something else */
    const char *text; /* as it was written, until the next piece */
    size_t length, line;
    char problem[240]; /* why JSON is broken, or needed the second try; else "" */
};

/* Gives each object, also from inside arrays, and each other line. False at the end. */
bool json_stream_next(struct json_stream *stream, struct json_piece *piece);

/* Whether the first thing in the text is JSON. Takes nothing from it. */
bool starts_as_json(struct source *source);
