/* The output formats. */
#pragma once

#include "base/text.h"
#include "record/record.h"

struct format {
    const char *name;
    void (*write)(struct text *text, const json_t *record);
};

/* NULL if there is none. */
const struct format *format_at(size_t index);
const struct format *format_find(const char *name);

/* For free(); the same in any locale. NULL if memory ran out. */
char *format_record(const struct format *format, const json_t *record);

/* The nagios format under thresholds, which may be NULL. For free(); NULL if memory ran out. */
char *format_check(const json_t *record, const char *warning, const char *critical,
                   sonde_state *state);

/* These expect the C locale. */
void write_text(struct text *text, const json_t *record);
void write_csv(struct text *text, const json_t *record); /* the first line is the header */
void write_influx(struct text *text, const json_t *record);
void write_nagios(struct text *text, const json_t *record);
sonde_state write_check(struct text *text, const json_t *record, const char *warning,
                        const char *critical);

/* One record or an array of them, of which the last of each series counts. */
void write_prometheus(struct text *text, const json_t *records);

/* The same, with alarms, for an array of {"record", "direction", "alarms": [metric, ...]}. */
void write_prometheus_states(struct text *text, const json_t *states);
