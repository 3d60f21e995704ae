/* nfdump's text, a record at a time: its CSV in any form, by column name, and its JSON. */
#pragma once

#include "base/failure.h"
#include "flow/connections.h"
#include "input/json_stream.h"
#include "input/rows.h"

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

/* Starts zeroed but for the first two members. */
struct export_text {
    const char *name;
    bool is_utc; /* otherwise times without a zone are in this process's */

    enum { TEXT_START, TEXT_CSV, TEXT_SUMMARY, TEXT_UNUSABLE, TEXT_JSON } part;
    size_t line;
    char separator;
    size_t headless_line;       /* of the first row above any header, or 0 */
    size_t width, column_count; /* of the header, and of its part that is read */
    uint8_t columns[ROW_CELLS]; /* the field of each, or FIELDS */
    char values[FIELDS][CELL_BYTES];
};

enum export_result { EXPORT_NOTHING, EXPORT_PIECE, EXPORT_BAD };

/* After EXPORT_BAD, later ones can still be read. */
enum export_result export_take_line(struct export_text *text, const struct line *line,
                                    struct piece *piece, struct failure *failure);
enum export_result export_take_json(struct export_text *text, const struct json_piece *json,
                                    struct piece *piece, struct failure *failure);
