/* Adding to a CSV log that another version, or a spreadsheet, may have written. In each function
 * `log` is the start of the file, and `csv` is a record in that format, with its header. */
#pragma once

#include <stdbool.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Room for the header and the first row of any log. */
enum { CSV_LOG_START_BYTES = 16384 };

/* Whether its first line names the columns `time` and `probe`. */
bool csv_is_log(const char *log);

/* Whether its first whole row is of the probe that `csv` is of. Without such a row, one header must
 * have all the columns of the other, since versions only add columns. */
bool csv_log_takes(const char *log, const char *csv);

/* The rows of `csv` in the log's columns, for free(); NULL if memory ran out. A column that `csv`
 * lacks is empty, and one that the log lacks is left out. */
char *csv_log_rows(const char *log, const char *csv);
