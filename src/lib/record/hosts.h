/* The names of a direction's two ends, for findings. */
#pragma once

#include "record/record.h"

static inline const char *record_sender(const json_t *record, enum direction direction)
{
    const char *name = record_text(record, direction == FORWARD ? KEY_SOURCE : KEY_TARGET);
    return name ? name : "the far end";
}

static inline const char *record_receiver(const json_t *record, enum direction direction)
{
    return record_sender(record, direction == FORWARD ? REVERSE : FORWARD);
}
