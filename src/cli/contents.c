#include "contents.h"

#include "csv_log.h"
#include "output.h"

#include <regex.h>
#include <string.h>

#define SPACE " \t\r\n"

/* A crash can leave zeros further into a log, which may still grow. */
enum { LEAST_TEXT_BYTES = 31 };

static bool matches(const char *text, const char *pattern, int flags)
{
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB | flags) != 0)
        return false;
    bool is_match = regexec(&regex, text, 0, NULL, 0) == 0;
    regfree(&regex);
    return is_match;
}

/* Any line of a log will do: rotation can cut its first, and people add notes. */
static bool has_line(const char *text, const char *pattern)
{
    return matches(text, pattern, REG_NEWLINE);
}

static bool holds_text(const char *text)
{
    return has_line(text, "^(sonde [a-z]+: .* UTC"          /* a record */
                          "|[-0-9]{10} [:0-9]{8} UTC  "     /* a sample */
                          "|(forward|reverse) +[.0-9]+ ?-"  /* an interval */
                          "|start \\(UTC\\) "               /* sonde-flow */
                          "|(Transfers|Connections): [0-9]" /* the same, of nothing */
                          "|Sweep of | *[0-9]+/[0-9]+  "    /* sonde-sweep, and its cells */
                          "|before: .*, in |Plots: )");     /* its --compare and --report */
}

static bool holds_jsonl(const char *text)
{
    return *text != '[' && has_line(text, "^\\{.*\"schema\": *[0-9]");
}

/* One document: several that a shell has appended are a log. */
static bool holds_json(const char *text)
{
    if (!text[strspn(text, "[]{}" SPACE)])
        return true;
    return (*text == '[' || (*text == '{' && !holds_jsonl(text))) &&
           matches(text, "\"schema\": *[0-9]", 0) && strstr(text, "\"probe\":") &&
           !matches(text, "\n[]}][" SPACE "]*[^]," SPACE "]", 0);
}

static bool holds_prometheus(const char *text)
{
    return matches(text, "^# HELP sonde_", 0);
}

static bool holds_influx(const char *text)
{
    return has_line(text, "^sonde_.* success=[01]");
}

static bool holds_nagios(const char *text)
{
    return has_line(text, "^SONDE [A-Z]+ - ");
}

enum contents contents_judge(const char *start, size_t length, const char *format)
{
    static const struct {
        const char *name;
        enum format_mode mode;
        bool (*holds)(const char *text);
    } formats[] = {
#define FORMAT(name, write, mode, holds) {name, mode, holds},
#include "format/formats.def"
    };
    bool has_zeros = strlen(start) < length;
    if (strlen(start) < MIN(length, LEAST_TEXT_BYTES))
        return CONTENTS_NOT_TEXT;
    if (strncmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        start += strlen(BYTE_ORDER_MARK);
    start += strspn(start, SPACE);
    if (!*start && !has_zeros && length + 1 < CONTENTS_BYTES)
        return CONTENTS_BLANK;
    enum contents contents = has_zeros ? CONTENTS_NOT_TEXT : CONTENTS_OTHER_TEXT;
    for (size_t i = 0; *start && i < COUNT_OF(formats); i++) {
        bool appends = formats[i].mode < REPLACES_DOCUMENT;
        if ((has_zeros && !appends) || !formats[i].holds(start))
            continue;
        if (strcmp(formats[i].name, format) == 0)
            return CONTENTS_SAME;
        if (appends)
            contents = CONTENTS_OTHER_LOG;
    }
    return contents;
}
