/* What explains or qualifies a record's figures. The codes are in findings.def. */
#pragma once

#include "record/record.h"

enum finding_code {
#define FINDING(name, code, kind) FINDING_##name,
#include "record/findings.def"
#undef FINDING
    FINDING_CODES,
};

enum finding_kind {
    KIND_CAUSE,
    KIND_HOLDS_TCP_BACK, /* a cause whose cost is all that TCP falls short of the path */
    KIND_NOTE,           /* on the quality of a figure */
};

/* The message and the remedy are whole sentences. Returns the finding. */
json_t *record_add_finding(json_t *record, enum finding_code code, enum direction direction,
                           const char *format, ...) PRINTF_LIKE(4);
void finding_set_remedy(json_t *finding, const char *format, ...) PRINTF_LIKE(2);

/* DIRECTIONS matches any direction. NULL if there is none. */
json_t *record_finding(const json_t *record, enum finding_code code, enum direction direction);

/* A later version's finding has the code FINDING_CODES, and counts as a cause. */
enum finding_code finding_code(const json_t *finding);
enum finding_kind finding_kind(const json_t *finding);

/* DIRECTIONS if it has none. */
enum direction finding_direction(const json_t *finding);

/* Says in the debug output what became of a finding, such as "withdrawn, since ...". */
void finding_debug(const json_t *finding, const char *fate);
