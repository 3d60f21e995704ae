#include "csv_log.h"

#include "base/text.h"

#include <string.h>

/* As it is written, with any quotes. `start` is NULL past the end of a row. */
struct cell {
    const char *start;
    size_t length;
};

static struct cell cell_at(const char *start)
{
    const char *end = start;
    for (bool is_quoted = false; *end && (is_quoted || !strchr(",\r\n", *end)); end++)
        is_quoted ^= *end == '"';
    return (struct cell){start, (size_t)(end - start)};
}

static struct cell next_cell(struct cell cell)
{
    const char *end = cell.start + cell.length;
    return *end == ',' ? cell_at(end + 1) : (struct cell){0};
}

/* A row is known by its first cell. */
static struct cell header_of(const char *text)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    return cell_at(text + (strncmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0));
}

static struct cell next_row(struct cell row)
{
    while (row.start[row.length] == ',')
        row = cell_at(row.start + row.length + 1);
    const char *end = row.start + row.length;
    end += strspn(end, "\r\n");
    return *end ? cell_at(end) : (struct cell){0};
}

static size_t width_of(struct cell row)
{
    size_t width = 0;
    for (; row.start; row = next_cell(row))
        width++;
    return width;
}

static struct cell unquoted(struct cell cell)
{
    bool is_quoted = cell.length >= 2 && cell.start[0] == '"';
    return is_quoted ? (struct cell){cell.start + 1, cell.length - 2} : cell;
}

static bool is_same(struct cell a, struct cell b)
{
    a = unquoted(a);
    b = unquoted(b);
    return a.start && b.start && a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

static struct cell cell_under(struct cell name, struct cell header, struct cell row)
{
    for (; header.start && row.start; header = next_cell(header), row = next_cell(row))
        if (is_same(header, name))
            return row;
    return (struct cell){0};
}

static bool has_columns(struct cell header, struct cell names)
{
    for (; names.start; names = next_cell(names))
        if (!cell_under(names, header, header).start)
            return false;
    return true;
}

/* A crash can cut a row short, and a spreadsheet can leave an empty one. */
static struct cell probe_of(struct cell header)
{
    for (struct cell row = next_row(header); row.start; row = next_row(row)) {
        struct cell probe = cell_under(cell_at("probe"), header, row);
        if (width_of(row) >= width_of(header) && unquoted(probe).length > 0)
            return probe;
    }
    return (struct cell){0};
}

bool csv_is_log(const char *log)
{
    return has_columns(header_of(log), cell_at("time,probe"));
}

bool csv_log_takes(const char *log, const char *csv)
{
    if (!csv_is_log(log))
        return false;
    struct cell theirs = header_of(log);
    struct cell ours = header_of(csv);
    struct cell probe = probe_of(theirs);
    return probe.start ? is_same(probe, probe_of(ours))
                       : has_columns(ours, theirs) || has_columns(theirs, ours);
}

char *csv_log_rows(const char *log, const char *csv)
{
    struct text rows = {0};
    struct cell ours = header_of(csv);
    for (struct cell row = next_row(ours); row.start; row = next_row(row)) {
        for (struct cell name = header_of(log); name.start;) {
            struct cell cell = cell_under(name, ours, row);
            if (cell.start)
                text_add_bytes(&rows, cell.start, cell.length);
            name = next_cell(name);
            text_add_bytes(&rows, name.start ? "," : "\n", 1);
        }
    }
    return text_finish(&rows);
}
