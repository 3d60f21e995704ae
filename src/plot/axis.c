#include "plot/axis.h"

#include "base/units.h"
#include "plot/escape.h"

#include <math.h>
#include <stdio.h>

struct scale {
    double divisor;
    const char *unit;
};

struct range {
    double min, max;
};

bool axis_can_show(const struct plot_axis *axis, double value)
{
    return fabs(value) < 1e30 && (!axis->is_logarithmic || value > 1e-30);
}

void extent_add(struct extent *extent, const struct plot_axis *axis, double value)
{
    if (!axis_can_show(axis, value))
        return;
    extent->min = fmin(extent->min, value);
    extent->max = fmax(extent->max, value);
    if (extent->distinct > COUNT_OF(extent->values))
        return;
    for (size_t i = 0; i < extent->distinct; i++)
        if (extent->values[i] == value)
            return;
    if (extent->distinct < COUNT_OF(extent->values))
        extent->values[extent->distinct] = value;
    extent->distinct++;
}

static struct scale choose_scale(const struct plot_axis *axis, double largest)
{
    static const struct scale scales[][4] = {
        [QUANTITY_NUMBER] = {{1, NULL}},
        [QUANTITY_RATE] = {{1, "bit/s"}, {1e3, "kbit/s"}, {1e6, "Mbit/s"}, {1e9, "Gbit/s"}},
        [QUANTITY_SIZE] = {{1, "bytes"}, {0x1p10, "KB"}, {0x1p20, "MB"}, {0x1p30, "GB"}},
        [QUANTITY_TIME] = {{1e-6, "\u00b5s"}, {1e-3, "ms"}, {1, "s"}},
        [QUANTITY_RATIO] = {{0.01, "%"}},
        [QUANTITY_DATE] = {{1, "UTC"}},
    };
    const struct scale *choices = scales[axis->unit];
    size_t i = 0;
    while (i < 3 && choices[i + 1].unit && largest >= 1.5 * choices[i + 1].divisor)
        i++;
    return choices[i];
}

static struct range choose_range(bool is_x, const struct plot_axis *axis,
                                 const struct extent *extent)
{
    if (axis->min < axis->max)
        return (struct range){axis->min, axis->max};
    if (axis->name_count)
        return (struct range){-0.5, (double)axis->name_count - 0.5};
    if (extent->distinct == 0)
        return axis->is_logarithmic ? (struct range){1, 10} : (struct range){0, 1};
    if (axis->is_logarithmic) {
        double margin = fmax(pow(extent->max / extent->min, 0.04), 1.1);
        return (struct range){extent->min / margin, extent->max * margin};
    }
    double min = is_x || axis->is_tight ? extent->min : fmin(extent->min, 0);
    double span = extent->max - min;
    if (span <= 1e-8 * fabs(min))
        span = axis->unit == QUANTITY_DATE ? 86400 : min == 0 ? 1 : fabs(min);
    double margin = span * (is_x ? 0.02 : 0.06);
    return (struct range){min == 0 ? 0 : min - margin, min + fmax(extent->max - min, 0) + margin};
}

static void add_tick(struct text *script, const char *name, const char *label, double at)
{
    text_add(script, "set %stics add (", name);
    text_add_gnuplot_tick(script, label);
    text_add(script, " %.12g)\n", at);
}

static void add_value_tick(struct text *script, const char *name, enum quantity unit, double value,
                           double divisor)
{
    struct phrase label = size_phrase(value);
    if (unit != QUANTITY_SIZE)
        snprintf(label.text, sizeof label.text, "%.4g", value / divisor);
    add_tick(script, name, label.text, value / divisor);
}

/* At the values themselves, if they are few; those too close to the last are left out. */
static void add_own_ticks(struct text *script, const char *name, enum quantity unit,
                          const struct extent *extent, double divisor)
{
    double least_step = pow(extent->max / extent->min, unit == QUANTITY_SIZE ? 0.09 : 0.04);
    for (double at = extent->min; isfinite(at);) {
        add_value_tick(script, name, unit, at, divisor);
        double next = INFINITY;
        for (size_t i = 0; i < extent->distinct; i++)
            if (extent->values[i] > at * least_step)
                next = fmin(next, extent->values[i]);
        at = next;
    }
}

static void add_round_ticks(struct text *script, const char *name, enum quantity unit,
                            struct range range, double divisor)
{
    static const double steps[] = {1, 2, 5};
    double base = unit == QUANTITY_SIZE ? 2 : 10;
    int first = (int)floor(log(range.min) / log(base));
    int last = (int)ceil(log(range.max) / log(base));
    size_t step_count = unit != QUANTITY_SIZE && last - first <= 4 ? COUNT_OF(steps) : 1;
    for (int power = first; power <= last; power += 1 + (last - first) / 10)
        for (size_t i = 0; i < step_count; i++)
            add_value_tick(script, name, unit, steps[i] * pow(base, power), divisor);
}

/* Few enough for a narrow picture; gnuplot's own choice runs the dates together. */
static void write_date_ticks(struct text *script, const char *name, double span)
{
    enum { MOST_TICKS = 6, HOUR_S = 3600, DAY_S = 24 * HOUR_S };
    static const int steps_s[] = {1,          5,          15,         30,          60,
                                  120,        300,        600,        1800,        HOUR_S,
                                  2 * HOUR_S, 4 * HOUR_S, 6 * HOUR_S, 12 * HOUR_S, DAY_S,
                                  2 * DAY_S,  4 * DAY_S,  7 * DAY_S,  14 * DAY_S,  31 * DAY_S,
                                  61 * DAY_S, 92 * DAY_S, 183 * DAY_S};
    double step_s = 366.0 * DAY_S * ceil(span / (366.0 * DAY_S * MOST_TICKS));
    for (size_t i = COUNT_OF(steps_s); i-- > 0 && span <= MOST_TICKS * (double)steps_s[i];)
        step_s = steps_s[i];
    const char *format = step_s < 60           ? "%H:%M:%S"
                         : step_s < DAY_S      ? "%H:%M\\n%d %b"
                         : step_s < 31 * DAY_S ? "%d %b"
                                               : "%d %b\\n%Y";
    text_add(script, "set %stics %.0f time format \"%s\" timedate\n", name, step_s, format);
}

static void write_ticks(struct text *script, const char *name, const struct plot_axis *axis,
                        const struct extent *extent, struct range range, double divisor)
{
    if (axis->name_count || axis->is_logarithmic)
        text_add(script, "set %stics (\"\" %.12g 1)\n", name, range.min / divisor);
    for (size_t i = 0; i < axis->name_count; i++)
        add_tick(script, name, axis->names[i], (double)i);
    bool has_few = extent->distinct > 0 && extent->distinct <= COUNT_OF(extent->values);
    if (axis->is_logarithmic && has_few && *name == 'x')
        add_own_ticks(script, name, axis->unit, extent, divisor);
    else if (axis->is_logarithmic)
        add_round_ticks(script, name, axis->unit, range, divisor);
    else if (axis->unit == QUANTITY_DATE)
        write_date_ticks(script, name, range.max - range.min);
}

double axis_write(struct text *script, const char *name, const struct plot_axis *axis,
                  const struct extent *extent)
{
    struct range range = choose_range(*name == 'x', axis, extent);
    struct scale scale = choose_scale(axis, fmax(fabs(range.min), fabs(range.max)));
    bool ticks_have_units = axis->unit == QUANTITY_SIZE && axis->is_logarithmic;
    char label[2 * PLOT_TEXT_SIZE];
    if (!scale.unit || ticks_have_units || (axis->label && !*axis->label))
        snprintf(label, sizeof label, "%s", axis->label ? axis->label : "");
    else if (axis->label)
        snprintf(label, sizeof label, "%.160s (%s)", axis->label, scale.unit);
    else
        snprintf(label, sizeof label, "%s", scale.unit);

    text_add(script, "set %slabel ", name);
    text_add_gnuplot(script, label);
    text_add(script, "\nset %srange [%.12g:%.12g]\n", name, range.min / scale.divisor,
             range.max / scale.divisor);
    if (axis->is_logarithmic)
        text_add(script, "set logscale %s\n", name);
    write_ticks(script, name, axis, extent, range, scale.divisor);
    return scale.divisor;
}
