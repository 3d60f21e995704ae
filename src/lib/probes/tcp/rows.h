/* Makes a direction's rows out of both ends'. The times and the rate are the receiver's:
 * acknowledgements that leave a queue together would make the sender's read above the link's rate.
 * The rest is what only the sender knows. Where the receiver's rows never come, the sender's stand.
 */
#pragma once

#include "record/record.h"

enum row_source { ROW_OF_SENDER, ROW_OF_RECEIVER, ROW_SOURCES };

/* Starts zeroed but for the first two. */
struct paired_rows {
    double interval_s;
    double planned_end_s; /* 0 if unknown; a row that ends there waits for the total */

    json_t *waiting[ROW_SOURCES];
    double end_s, bytes; /* of the rows given out */
    bool has_paired;
};

/* Takes over `row`, which may be NULL. */
void paired_rows_put(struct paired_rows *rows, enum row_source source, json_t *row);

/* The next row that both ends have covered, or NULL; once `is_over`, any that is left. The rows
 * stop at `total_bytes`, which is NAN until it is known: a receiver sees a little more arrive than
 * the sender had counted when it stopped. */
json_t *paired_rows_take(struct paired_rows *rows, double total_bytes, bool is_over);

void paired_rows_free(struct paired_rows *rows);
