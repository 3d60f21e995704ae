/* What the public handles stand for. */
#pragma once

#include "base/json.h"

#include <sonde/sonde.h>

/* A sonde_record is a JSON object under another name. */
static inline sonde_record *record_handle(json_t *record)
{
    return (sonde_record *)record;
}

static inline json_t *record_of(const sonde_record *handle)
{
    return (json_t *)handle;
}

/* For the tools that link the library whole, and give a probe an engine of their own. */
struct job *probe_job(sonde_probe *probe);

/* Every entry point that makes random bytes calls this first. False with errno set. */
bool library_is_ready(void);
