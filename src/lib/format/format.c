#include "format/format.h"

#include <locale.h>
#include <string.h>

static void add_json(struct text *text, const json_t *record, bool indented)
{
    char *json = json_to_text(record, indented);
    if (json)
        text_add(text, "%s\n", json);
    else
        text->failed = true;
    free(json);
}

static void write_json(struct text *text, const json_t *record)
{
    add_json(text, record, true);
}

static void write_jsonl(struct text *text, const json_t *record)
{
    add_json(text, record, false);
}

static const struct format formats[] = {
#define FORMAT(name, write, mode, holds) {name, write},
#include "format/formats.def"
};

const struct format *format_at(size_t index)
{
    return index < COUNT_OF(formats) ? &formats[index] : NULL;
}

const struct format *format_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}

/* Returns the caller's locale, for leave_plain_locale; 0 if memory ran out. */
static locale_t enter_plain_locale(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : plain;
}

static void leave_plain_locale(locale_t callers)
{
    freelocale(uselocale(callers));
}

char *format_record(const struct format *format, const json_t *record)
{
    locale_t callers = enter_plain_locale();
    if (!callers)
        return NULL;
    struct text text = {0};
    format->write(&text, record);
    leave_plain_locale(callers);
    return text_finish(&text);
}

char *format_check(const json_t *record, const char *warning, const char *critical,
                   sonde_state *state)
{
    *state = SONDE_STATE_UNKNOWN;
    locale_t callers = enter_plain_locale();
    if (!callers)
        return NULL;
    struct text text = {0};
    *state = write_check(&text, record, warning, critical);
    leave_plain_locale(callers);
    return text_finish(&text);
}
