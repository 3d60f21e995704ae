/* What must hold of Sonde's output, whatever the input. Each aborts otherwise. */
#pragma once

#include "record/record.h"

/* A failure has a cause, and a message that is safe on a terminal; a success has neither. */
void require_explained(bool succeeded, const struct failure *failure);

/* Every format writes the record, within its own grammar. */
void require_writable(const json_t *record);

/* The report of a Monitoring Plugin. */
void require_plugin_line(const char *report);
