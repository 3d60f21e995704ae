#include "sweep/plan.h"

#include "base/text.h"
#include "record/record.h"

json_t *plan_to_json(const struct plan *plan)
{
    json_t *stored = json_pack("{si ss ss s{} s[] sO sI sb}", "format", PLAN_FORMAT, "probe",
                               plan->subject->probe, "group", plan->group, "options", "vary",
                               "pairs", plan->pairs, "repeat", (json_int_t)plan->repeat,
                               "total_window", plan->total_window);
    json_each (i, option, plan->options) {
        const char *name = json_text_at(option, "0");
        /* These may change when a sweep is resumed, and are not stored. */
        if (!has_word("timeout max-wait silence key-file interval label", name))
            json_put_text(record_get(stored, KEY_OPTIONS), name, plan_option(plan, name));
    }
    for (size_t i = 0; i < plan->grid.count; i++) {
        const struct grid_axis *axis = &plan->grid.axes[i];
        json_t *values = json_array();
        for (size_t k = 0; k < axis->count; k++)
            json_array_append_new(values, json_string(axis->values[k]));
        json_array_append_new(json_at(stored, "vary"),
                              json_pack("{ss so}", "name", axis->name, "values", values));
    }
    return stored;
}

static bool read_axis(struct grid *grid, const json_t *stored)
{
    const json_t *values = record_get(stored, KEY_VALUES);
    size_t count = json_array_size(values);
    const char *name = record_text(stored, KEY_NAME);
    if (grid->count == GRID_MAX_AXES || !name || count == 0 || count > GRID_MAX_VALUES)
        return false;
    struct grid_axis *axis = &grid->axes[grid->count++];
    text_copy_printable(axis->name, GRID_WORD_SIZE, name);
    for (axis->count = 0; axis->count < count; axis->count++)
        text_copy_printable(axis->values[axis->count], GRID_WORD_SIZE,
                            json_string_value(json_array_get(values, axis->count)));
    return true;
}

bool plan_from_json(struct plan *plan, const json_t *stored, struct failure *failure)
{
    plan_init(plan, subject_find(record_text(stored, KEY_PROBE)));
    double format = json_number_at(stored, "format");
    if (format > PLAN_FORMAT)
        return failure_set(failure, CAUSE_INPUT, "has format %g, which needs a newer Sonde",
                           format);

    const json_t *axes = json_at(stored, "vary");
    double repeat = record_number(stored, KEY_REPEAT);
    bool ok = format >= 1 && plan->subject && json_is_array(axes) && repeat >= 1 &&
              repeat <= PLAN_MAX_REPEAT && record_text(stored, KEY_GROUP);
    for (size_t i = 0; ok && i < json_array_size(axes); i++)
        ok = read_axis(&plan->grid, json_array_get(axes, i));
    if (!ok || grid_points(&plan->grid) > GRID_MAX_CELLS / (size_t)repeat)
        return failure_set(failure, CAUSE_INPUT, "does not describe a sweep");

    plan->repeat = (size_t)repeat;
    plan->total_window = json_flag_at(stored, "total_window");
    text_copy_printable(plan->group, sizeof plan->group, record_text(stored, KEY_GROUP));
    json_array_extend(plan->pairs, record_get(stored, KEY_PAIRS));
    json_each_member (name, value, record_get(stored, KEY_OPTIONS))
        plan_add_option(plan, name, json_string_value(value));
    return true;
}

const char *plan_difference(const struct plan *one, const struct plan *other)
{
    static const char *const parts[][2] = {
        {"probe", "the probe"}, {"options.target", "HOST"},         {"vary", "--vary"},
        {"pairs", "--pair"},    {"total_window", "--total-window"}, {"options", "its options"}};
    json_t *first = plan_to_json(one);
    json_t *second = plan_to_json(other);
    const char *difference = NULL;
    for (size_t i = 0; i < COUNT_OF(parts) && !difference; i++) {
        const json_t *was = json_at(first, parts[i][0]);
        const json_t *is = json_at(second, parts[i][0]);
        if (was != is && !json_equal(was, is))
            difference = parts[i][1];
    }
    json_decref(first);
    json_decref(second);
    return difference;
}
