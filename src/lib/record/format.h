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

void write_text(struct text *text, const json_t *record);
