#include "history/phrases.h"

struct phrase minute_phrase(nanos time)
{
    struct phrase phrase = {""};
    struct tm parts;
    if (gmtime_r(&(time_t){time / SECOND}, &parts))
        strftime(phrase.text, sizeof phrase.text, "%Y-%m-%d %H:%M", &parts);
    return phrase;
}

void text_add_series(struct text *text, const struct series *series)
{
    text_add(text, "%s%s%s%s%s %s", series->source, *series->source ? " -> " : "", series->target,
             *series->source || *series->target ? ", " : "", series->probe, series->direction);
    if (*series->options)
        text_add(text, " (%s)", series->options);
}

void record_set_series(json_t *object, const struct series *series)
{
    const char *const pairs[][2] = {{"source", series->source}, {"target", series->target},
                                    {"probe", series->probe},   {"direction", series->direction},
                                    {"family", series->family}, {"options", series->options}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (*pairs[i][1])
            json_put_text(object, pairs[i][0], pairs[i][1]);
}
