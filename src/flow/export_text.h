/* nfdump's text, a line at a time: its CSV in any form, by column name, and its JSON. */
#pragma once

#include "base/failure.h"
#include "flow/connections.h"

enum export_field {
    FIELD_FIRST,
    FIELD_LAST,
    FIELD_DURATION,
    FIELD_PROTOCOL,
    FIELD_SOURCE,
    FIELD_TARGET,
    FIELD_SOURCE_PORT,
    FIELD_TARGET_PORT,
    FIELD_PACKETS,
    FIELD_BYTES,
    FIELD_REPLY_PACKETS,
    FIELD_REPLY_BYTES,
    FIELD_FLAGS,
    FIELD_SAMPLED,
    FIELD_ROUTER,
    FIELDS
};

enum { EXPORT_COLUMNS = 128, EXPORT_VALUE_BYTES = 64 };

/* Starts zeroed but for the first two members. */
struct export_text {
    const char *name;
    bool is_utc; /* otherwise times without a zone are in this process's */

    enum { TEXT_START, TEXT_CSV, TEXT_SUMMARY, TEXT_JSON } part;
    int64_t line;
    char separator;
    size_t column_count;
    uint8_t columns[EXPORT_COLUMNS]; /* the field of each, or FIELDS */
    char values[FIELDS][EXPORT_VALUE_BYTES];
    bool is_inside_object;
};

enum export_result { EXPORT_NOTHING, EXPORT_PIECE, EXPORT_BAD };

/* `line` has no line end, and is changed. After EXPORT_BAD, later lines can still be read. */
enum export_result export_take_line(struct export_text *text, char *line, struct piece *piece,
                                    struct failure *failure);

/* Fails if the text was not nfdump's, or ended inside a record. */
bool export_finish(const struct export_text *text, struct failure *failure);
