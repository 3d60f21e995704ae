/* From a section's keys to options, and to the words that give another tool the same. */
#pragma once

#include "run/config.h"

struct reading {
    struct config *config;
    const struct ini_section *defaults; /* may be NULL */
    struct failure *failure;
    json_t *places; /* of the sections, by name */
};

/* Where a section's keys go. */
struct destination {
    struct options *sets[3]; /* the first that has the key takes it; the rest may be NULL */
    struct argv *argv;       /* gets --KEY=VALUE; may be NULL */
    const char *skipped;     /* keys that the caller reads itself, with spaces between */
    const char *manual;      /* names the keys; NULL to pass over those that no set has */
};

bool section_apply(const struct reading *reading, const struct ini_section *section,
                   const struct destination *to);

bool section_is(const struct ini_section *section, const char *kind);

/* The first of its kind, or NULL. */
const struct ini_section *section_find(const struct ini *ini, const char *kind);

/* Makes `places`, which the caller releases. */
bool sections_index(struct reading *reading);

/* The first of its kind with that name in any case, or NULL. Commands count as probes. */
const struct ini_section *section_named(const struct reading *reading, const char *kind,
                                        const char *name, size_t length);

/* NULL if the key is absent, and "" if it stands alone. */
const char *section_text(const struct ini_section *section, const char *key);

/* A [host]'s far end as a probe takes it, and as its records name it: without a port. */
const char *section_target(const struct ini_section *host);
struct host_name {
    char text[HOST_NAME_BYTES];
} section_host_name(const struct ini_section *host);

/* Each leaves its result if the key is absent. A period needs its unit. */
bool section_period(const struct reading *reading, const struct ini_section *section,
                    const char *key, nanos *period);
bool section_switch(const struct reading *reading, const struct ini_section *section,
                    const char *key, bool *is_on);

/* Whether a list with spaces or commas between its words has this one. */
bool list_has(const char *list, const char *word);

/* Moves to the next word of such a list, which may be NULL. Returns its length, or 0 at the end. */
size_t list_next(const char **list);

#define FAIL_AT(reading, line, ...)                                                                \
    ini_fail(&(reading)->config->ini, line, (reading)->failure, __VA_ARGS__)

bool read_tasks(const struct reading *reading);
bool read_maintenance(const struct reading *reading);
