#include "sweep/grid.h"

#include "base/random.h"
#include "base/text.h"
#include "base/units.h"

#include <stdio.h>
#include <string.h>

struct grid_unit {
    bool (*parse)(const char *text, double *number);
    double step; /* from one prefix to the next; 0 for none */
    const char *prefixes, *example;
};

/* Texts are ranged as counts. */
static const struct grid_unit quantities[OPTION_LIST + 1] = {
    [OPTION_COUNT] = {parse_count, 0, "", "1,2,4..64"},
    [OPTION_SIZE] = {parse_size, 1024, "KMG", "64K..8M"},
    [OPTION_RATE] = {parse_rate, 1000, "kMG", "10M..100M+10M"},
    [OPTION_NUMBER] = {parse_number, 0, "", "0.5,1..4"},
    [OPTION_TIME] = {parse_time, 0, "", "500ms,1..8"},
};

struct parser {
    struct grid_axis *axis;
    const struct grid_unit *quantity;
    bool is_numeric;
    double numbers[GRID_MAX_VALUES]; /* INFINITY for words, which keep their order */
    struct failure *failure;
};

static bool add_value(struct parser *parser, const char *text, double number)
{
    struct grid_axis *axis = parser->axis;
    size_t place = 0;
    for (size_t i = 0; i < axis->count; i++) {
        if (strcmp(axis->values[i], text) == 0)
            return true;
        place += parser->numbers[i] <= number;
    }
    if (axis->count == GRID_MAX_VALUES)
        return failure_set(parser->failure, CAUSE_USAGE, "--vary %s has more than %d values",
                           axis->name, GRID_MAX_VALUES);
    for (size_t i = axis->count++; i > place; i--) {
        memcpy(axis->values[i], axis->values[i - 1], GRID_WORD_SIZE);
        parser->numbers[i] = parser->numbers[i - 1];
    }
    snprintf(axis->values[place], GRID_WORD_SIZE, "%s", text);
    parser->numbers[place] = number;
    return true;
}

static bool add_number(struct parser *parser, double number)
{
    const struct grid_unit *quantity = parser->quantity;
    double shown = number;
    size_t prefix = 0;
    while (quantity->prefixes[prefix] && shown > 0 && fmod(shown, quantity->step) == 0) {
        shown /= quantity->step;
        prefix++;
    }
    char text[GRID_WORD_SIZE];
    snprintf(text, sizeof text, "%.15g%.*s", shown, prefix > 0,
             quantity->prefixes + (prefix ? prefix - 1 : 0));
    return add_value(parser, text, number);
}

static bool refuse(struct parser *parser, const char *item, const char *reason)
{
    char shown[GRID_WORD_SIZE];
    text_copy_printable(shown, sizeof shown, item);
    return failure_set(parser->failure, CAUSE_USAGE, "--vary %s: '%s' %s; a good list is %s",
                       parser->axis->name, shown, reason,
                       parser->is_numeric ? parser->quantity->example : "one,other");
}

static bool add_range(struct parser *parser, const char *item)
{
    char first_text[GRID_WORD_SIZE];
    snprintf(first_text, sizeof first_text, "%s", item);
    char *last_text = strstr(first_text, "..");
    *last_text = '\0';
    last_text += 2;
    char *step_text = strchr(last_text, '+');
    if (step_text)
        *step_text++ = '\0';

    double first = 0;
    double last = 0;
    double step = 0;
    bool (*parse)(const char *, double *) = parser->quantity->parse;
    if (*last_text == '.' || !parse(first_text, &first) || !parse(last_text, &last) ||
        (step_text && !parse(step_text, &step)))
        return refuse(parser, item, "is not a range");
    if (first > last)
        return refuse(parser, item, "runs backwards");
    if (step_text ? step <= last * 1e-12 : first == 0)
        return refuse(parser, item, "would never reach its end");
    for (int i = 0;; i++) {
        double value = step_text ? first + i * step : ldexp(first, i);
        if (value >= last * (1 - 1e-12))
            return add_number(parser, last);
        if (!add_number(parser, value))
            return false;
    }
}

static bool add_item(struct parser *parser, const char *item)
{
    double number = 0;
    if (!*item)
        return refuse(parser, item, "is an empty value");
    if (!text_is_printable(item))
        return refuse(parser, item, "has unprintable characters");
    if (strstr(item, ".."))
        return add_range(parser, item);
    if (!parser->is_numeric || strcmp(item, GRID_AUTO) == 0)
        return add_value(parser, item, parse_count(item, &number) ? number : INFINITY);
    if (!parser->quantity->parse(item, &number))
        return refuse(parser, item, "is not a value that it takes");
    return add_number(parser, number);
}

bool grid_add_axis(struct grid *grid, const char *name, enum option_type type, const char *list,
                   struct failure *failure)
{
    if (grid_axis(grid, name))
        return failure_set(failure, CAUSE_USAGE, "--vary %s is given twice; join the lists", name);
    if (grid->count == GRID_MAX_AXES)
        return failure_set(failure, CAUSE_USAGE, "at most %d things can be varied", GRID_MAX_AXES);
    bool is_numeric = quantities[type].parse != NULL;
    struct parser parser = {&grid->axes[grid->count], &quantities[is_numeric ? type : OPTION_COUNT],
                            is_numeric, .failure = failure};
    parser.axis->count = 0;
    text_copy_printable(parser.axis->name, GRID_WORD_SIZE, name);
    do {
        char item[GRID_WORD_SIZE];
        size_t length = strcspn(list, ",");
        if (length >= sizeof item)
            return refuse(&parser, list, "is too long");
        snprintf(item, sizeof item, "%.*s", (int)length, list);
        if (!add_item(&parser, item))
            return false;
        list += length;
    } while (*list++);
    grid->count++;
    return true;
}

const struct grid_axis *grid_axis(const struct grid *grid, const char *name)
{
    for (size_t i = 0; name && i < grid->count; i++)
        if (strcmp(grid->axes[i].name, name) == 0)
            return &grid->axes[i];
    return NULL;
}

size_t axis_length(const struct grid_axis *axis)
{
    return axis ? axis->count : 1;
}

/* The points that the axes from `first` on span. */
static size_t span(const struct grid *grid, const struct grid_axis *first)
{
    size_t points = 1;
    for (const struct grid_axis *axis = first; axis < grid->axes + grid->count; axis++)
        points = points > SIZE_MAX / GRID_MAX_VALUES ? SIZE_MAX : points * axis->count;
    return points;
}

size_t grid_points(const struct grid *grid)
{
    return span(grid, grid->axes);
}

static size_t grid_index(const struct grid *grid, size_t point, const struct grid_axis *axis)
{
    return axis ? point / span(grid, axis + 1) % axis->count : 0;
}

const char *grid_value(const struct grid *grid, size_t point, const struct grid_axis *axis)
{
    return axis ? axis->values[grid_index(grid, point, axis)] : NULL;
}

size_t grid_move(const struct grid *grid, size_t point, const struct grid_axis *axis, size_t index)
{
    size_t stride = axis ? span(grid, axis + 1) : 0;
    return point - grid_index(grid, point, axis) * stride + index * stride;
}

bool grid_match(const struct grid *from, size_t point, const struct grid *to, size_t *match)
{
    *match = 0;
    for (size_t i = 0; i < from->count; i++) {
        const struct grid_axis *axis = grid_axis(to, from->axes[i].name);
        const char *value = grid_value(from, point, &from->axes[i]);
        size_t index = 0;
        while (axis && index < axis->count && strcmp(axis->values[index], value) != 0)
            index++;
        if (!axis || index == axis->count)
            return false;
        *match = grid_move(to, *match, axis, index);
    }
    return from->count == to->count;
}

struct label grid_label(const struct grid *grid, size_t point, const struct grid_axis *but,
                        const struct grid_axis *nor)
{
    struct label label = {""};
    for (const struct grid_axis *axis = grid->axes; axis < grid->axes + grid->count; axis++) {
        size_t length = strlen(label.text);
        if (axis != but && axis != nor)
            snprintf(label.text + length, sizeof label.text - length, "%s%.*s=%.*s",
                     length ? " " : "", GRID_WORD_SIZE - 1, axis->name, GRID_WORD_SIZE - 1,
                     grid_value(grid, point, axis));
    }
    return label;
}

void grid_shuffle(size_t *order, size_t points, uint64_t seed)
{
    struct random random = {seed};
    for (size_t i = 0; i < points; i++) {
        size_t other = (size_t)(random_next(&random) % (i + 1));
        order[i] = other == i ? i : order[other];
        order[other] = i;
    }
}
