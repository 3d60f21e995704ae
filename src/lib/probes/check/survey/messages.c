#include "probes/check/survey/survey.h"

struct number_member {
    const char *key;
    size_t offset;
};

#define OF(type, member)                                                                           \
    {                                                                                              \
#member, offsetof(struct type, member)                                                     \
    }

static const struct number_member of_arrivals[] = {
    OF(arrivals, sent),         OF(arrivals, sent_bps),      OF(arrivals, bytes),
    OF(arrivals, lost),         OF(arrivals, lost_unqueued), OF(arrivals, sent_small),
    OF(arrivals, lost_small),   OF(arrivals, late_bps),      OF(arrivals, late_loss),
    OF(arrivals, late_queue),   OF(arrivals, most_queue),    OF(arrivals, bucket_bps),
    OF(arrivals, bucket_bytes), OF(arrivals, lossy_flows),   OF(arrivals, lossy_flow_loss),
    OF(arrivals, host_dropped), OF(arrivals, dscp),          {NULL, 0},
};

static const struct number_member of_hop[] = {
    OF(hop_answers, idle_sent), OF(hop_answers, idle_answered), OF(hop_answers, sent),
    OF(hop_answers, answered),  OF(hop_answers, queue),         {NULL, 0},
};

static void put_members(json_t *object, const struct number_member *member, const void *values)
{
    for (; member->key; member++)
        json_put_number(object, member->key,
                        *(const double *)((const char *)values + member->offset));
}

static void get_members(struct fields *fields, const struct number_member *member, void *values,
                        double most)
{
    for (; member->key; member++)
        *(double *)((char *)values + member->offset) =
            field_number_or_nan(fields, member->key, 0, most);
}

void arrivals_to_json(const struct arrivals *arrivals, json_t *object)
{
    put_members(object, of_arrivals, arrivals);
}

struct arrivals arrivals_from_json(struct fields *fields)
{
    struct arrivals arrivals;
    get_members(fields, of_arrivals, &arrivals, 1e15);
    return arrivals;
}

void hop_table_to_json(const struct hop_table *table, json_t *object)
{
    json_put(object, "routers", json_array());
    for (const struct hop_answers *hop = table->routers; hop < table->routers + table->count;
         hop++) {
        json_t *row = json_append_at(object, "routers");
        json_put_text(row, "address", hop->address);
        put_members(row, of_hop, hop);
    }
}

void hop_table_from_json(struct fields *fields, struct hop_table *table)
{
    const json_t *rows = field_array(fields, "routers", PLACE_MOST_HOPS);
    table->count = json_array_size(rows);
    for (size_t i = 0; i < table->count; i++) {
        struct hop_answers *hop = &table->routers[i];
        struct fields row = {json_array_get(rows, i), NULL};
        field_text(&row, "address", hop->address, sizeof hop->address);
        get_members(&row, of_hop, hop, UINT16_MAX);
        if (isnan(hop->sent + hop->answered) || (*hop->address && !address_is_valid(hop->address)))
            row.bad = "routers";
        fields->bad = fields->bad ? fields->bad : row.bad;
    }
}
