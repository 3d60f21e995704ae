#include "plot/escape.h"

#include <stdlib.h>
#include <string.h>

/* Each of `specials` is replaced by the string at its position. */
static void add_replaced(struct text *text, const char *plain, const char *specials,
                         const char *const *replacements)
{
    char *clean = strdup(plain ? plain : "");
    if (!clean) {
        text->failed = true;
        return;
    }
    text_make_printable(clean);
    for (const char *rest = clean; *rest;) {
        size_t length = strcspn(rest, specials);
        text_add(text, "%.*s", (int)length, rest);
        rest += length;
        if (*rest)
            text_add(text, "%s", replacements[strchr(specials, *rest++) - specials]);
    }
    free(clean);
}

void text_add_html(struct text *text, const char *plain)
{
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    add_replaced(text, plain, "&<>\"'", entities);
}

/* A backquote would run a command and @ a macro. The SVG driver passes "&#x" on as markup, so an
 * invisible character follows each ampersand. */
static void add_quoted(struct text *text, const char *plain, const char *specials)
{
    static const char *const escapes[] = {"\\\\", "\\\"", "\\140", "\\100", "&\u200c", "%%"};
    text_add(text, "\"");
    add_replaced(text, plain, specials, escapes);
    text_add(text, "\"");
}

void text_add_gnuplot(struct text *text, const char *plain)
{
    add_quoted(text, plain, plain && strstr(plain, "&#") ? "\\\"`@&" : "\\\"`@");
}

void text_add_gnuplot_tick(struct text *text, const char *plain)
{
    add_quoted(text, plain, "\\\"`@&%");
}
