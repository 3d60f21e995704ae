/* The calls that need no handle. */
#include "api/handles.h"
#include "base/debug.h"
#include "format/format.h"
#include "probes/engine.h"
#include "server/config.h"
#include "session/keys.h"

#include <errno.h>
#include <sodium.h>
#include <string.h>

bool library_is_ready(void)
{
    if (sodium_init() >= 0)
        return true;
    errno = EIO;
    return false;
}

const char *sonde_version(void)
{
    return SONDE_VERSION;
}

void sonde_set_debug(sonde_debug_level level, sonde_debug_function *debug, void *context)
{
    debug_sink = (struct debug_sink){debug ? level : SONDE_DEBUG_OFF, debug, context};
}

void sonde_free(char *text)
{
    free(text);
}

char *sonde_key_generate(void)
{
    return library_is_ready() ? key_generate() : NULL;
}

const char *sonde_probe_name(size_t index)
{
    const struct engine *engine = engine_at(index);
    return engine ? engine->name : NULL;
}

const char *sonde_probe_summary(const char *name)
{
    const struct engine *engine = engine_find(name);
    return engine ? engine->summary : NULL;
}

static const sonde_option *row_at(const struct option_table *table, size_t index)
{
    return index < table->count ? &table->rows[index] : NULL;
}

const sonde_option *sonde_probe_option(const char *name, size_t index)
{
    const struct engine *engine = engine_find(name);
    if (!engine)
        return NULL;
    size_t own = engine->options.count;
    return index < own ? row_at(&engine->options, index) : row_at(&settings_table, index - own);
}

const sonde_option *sonde_server_option(size_t index)
{
    return row_at(&server_config_table, index);
}

const char *sonde_format_name(size_t index)
{
    const struct format *format = format_at(index);
    return format ? format->name : NULL;
}

const char *sonde_option_field(const sonde_option *option, const char *field)
{
    if (!option || !field)
        return NULL;
    const struct {
        const char *name, *text;
    } fields[] = {{"name", option->name},     {"alias", option->alias},
                  {"letter", option->letter}, {"value", option_value_name(option)},
                  {"help", option->help},     {"default", option->fallback}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (strcmp(field, fields[i].name) == 0)
            return fields[i].text;
    return NULL;
}
