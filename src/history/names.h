/* What alarms and pages call hosts, hops and series. Every name and address passes through here. */
#pragma once

#include "archive/archive.h"
#include "base/option.h"
#include "base/text.h"

/* Zeroed, it shows every name as it is. */
struct names {
    const struct option_list *aliases; /* NAME=ALIAS */
    bool redacts;
    json_t *given;    /* the stand-ins so far; an object if it redacts */
    json_t *recorded; /* see names_recorded; redaction ignores them, as it does all labels */
};

/* A new object of each host's alias, from the labels of its series' newest records. */
json_t *names_recorded(struct archive *archive, const struct series_list *list);

bool is_alias(const char *text);

/* Whether a label of this name is one that names_recorded reads. */
bool is_alias_label(const char *name);

#define ALIAS_ROW(options)                                                                         \
    "alias", .type = OPTION_LIST, .offset = offsetof(options, aliases), .value = "HOST=TEXT",      \
             .accepts = is_alias, .example = "far.example.org=Geneva",                             \
             .help = "alias of a host or a hop; may be repeated"

#define NAME_OF_HOST "host"
#define NAME_OF_HOP "address"

/* The alias; or else the name, or if it is redacted a numbered `kind`, such as "host 3". */
const char *names_show(const struct names *names, const char *kind, const char *name);

/* "near ARROW Geneva". Imported results may lack either end; without both it adds nothing. */
void text_add_ends(struct text *text, const struct names *names, const char *source,
                   const char *arrow, const char *target);

/* "TCP" for "tcp". An import can call its probe anything, a host's name too. */
const char *names_show_probe(const struct names *names, const char *probe);

/* The family and the options of a record: "IPv4, gap 5 ms, 20 packets". Redaction leaves out any
 * text. */
void text_add_settings(struct text *text, const struct names *names, const char *family,
                       json_t *options);

struct series_name {
    char text[160];
};

/* "TCP (reverse, 4 streams)": only the settings that tell `series` from others in `path`, which
 * holds it and all that have its ends. */
struct series_name names_show_series(const struct names *names, struct archive *archive,
                                     const struct series *series, const struct series *path,
                                     size_t count);

/* "round trip" for "rtt.median_s"; the key if there are no words for it. */
const char *metric_label(const char *key);

/* "connection refused" for a record's error code; NULL for one that is not known. */
const char *cause_label(const char *code);
