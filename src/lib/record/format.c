#include "record/format.h"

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
    {"text", write_text},
    {"json", write_json},
    {"jsonl", write_jsonl},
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

char *format_record(const struct format *format, const json_t *record)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    locale_t callers = uselocale(plain);
    struct text text = {0};
    format->write(&text, record);
    uselocale(callers);
    freelocale(plain);
    return text_finish(&text);
}
