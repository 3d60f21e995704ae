#include "session/request.h"

#include "record/record.h"

json_t *request_new(const char *probe, const struct options *sets, size_t count)
{
    json_t *request = json_pack("{s:s, s:{}, s:{}}", "probe", probe, "options", "defaults");
    for (const struct options *set = sets; set != sets + count; set++)
        for (size_t i = 0; i < set->table->count; i++) {
            const struct sonde_option *row = &set->table->rows[i];
            if (row->traits & OPTION_SHARED)
                json_put_text(json_at(request, set->given[i] ? "options" : "defaults"), row->name,
                              options_text(set, row));
        }
    return request;
}

static bool read_option(const char *name, const json_t *value, bool required, struct options *sets,
                        size_t count, struct failure *failure)
{
    if (!json_is_string(value))
        return failure_set(failure, CAUSE_USAGE, "the value of --%.40s is not text", name);
    for (struct options *set = sets; set != sets + count; set++) {
        const struct sonde_option *row = option_find(set->table, name);
        if (row && row->traits & OPTION_SHARED)
            return options_set(set, row, json_string_value(value), failure);
    }
    return !required ||
           failure_set(failure, CAUSE_VERSION, "its sonded %s does not know --%.40s; upgrade it",
                       SONDE_VERSION, name);
}

bool request_read_options(const json_t *request, struct options *sets, size_t count,
                          struct failure *failure)
{
    static const char *const groups[] = {"defaults", "options"};
    for (size_t group = 0; group < COUNT_OF(groups); group++) {
        json_each_member (name, value, json_object_get(request, groups[group]))
            if (!read_option(name, value, group > 0, sets, count, failure))
                return false;
    }
    return true;
}
