#include "run/argv.h"

#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void take(struct argv *words, struct text *text)
{
    char *word = text_finish(text);
    char **list = word ? reallocarray(words->list, words->count + 2, sizeof *list) : NULL;
    words->failed |= !list;
    if (!list) {
        free(word);
        return;
    }
    words->list = list;
    list[words->count++] = word;
    list[words->count] = NULL;
}

void argv_add(struct argv *words, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    take(words, &text);
}

/* As scp, rsync and URLs want an IPv6 address. */
static bool needs_brackets(const char *host, const struct text *before, const char *after)
{
    const char *url = before->length && !before->failed ? strstr(before->data, "://") : NULL;
    return strchr(host, ':') && (*after == ':' || (url && !strpbrk(url + 3, "/[")));
}

bool argv_add_line(struct argv *words, const char *line, const char *host)
{
    static const char placeholder[] = "{host}";
    char quote = '\0';
    while (*(line += strspn(line, " "))) {
        struct text word = {0};
        for (; *line && (quote || *line != ' '); line++) {
            if (host && strncmp(line, placeholder, strlen(placeholder)) == 0) {
                line += strlen(placeholder) - 1;
                text_add(&word, needs_brackets(host, &word, line + 1) ? "[%s]" : "%s", host);
            } else if (quote ? *line == quote : *line == '"' || *line == '\'') {
                quote = (char)(quote ? '\0' : *line);
            } else {
                text_add_bytes(&word, line, 1);
            }
        }
        take(words, &word);
    }
    return !quote;
}

void argv_add_tool(struct argv *words, const char *name)
{
    char path[PATH_MAX] = "";
    char *slash = readlink("/proc/self/exe", path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
    if (slash)
        snprintf(slash, sizeof path - (size_t)(slash - path), "/sonde-%s", name);
    if (slash && access(path, X_OK) == 0)
        argv_add(words, "%s", path);
    else
        argv_add(words, "sonde-%s", name);
}

void argv_free(struct argv *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->list[i]);
    free(words->list);
    *words = (struct argv){0};
}
