/* What the site calls things. Every name and address on it passes through here. */
#pragma once

#include "archive/archive.h"
#include "base/option.h"
#include "base/text.h"

struct names {
    const struct option_list *aliases; /* NAME=ALIAS */
    bool redacts;
    json_t *given; /* the stand-ins so far */
};

#define NAME_OF_HOST "host"
#define NAME_OF_HOP "address"

/* The alias; or else the name, or if it is redacted a numbered `kind`, such as "host 3". */
const char *names_show(const struct names *names, const char *kind, const char *name);

/* An import can call its probe anything, a host's name too. */
const char *names_show_probe(const struct names *names, const char *probe);

/* The family and the record's options: "ipv4 pairs streams=4". Redaction leaves out any text. */
void text_add_settings(struct text *text, const struct names *names, const char *family,
                       const json_t *record);
