#include "flags.h"

#include "base/macros.h"
#include "console.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

enum { HELP_COLUMN = 30 };

void flags_add(struct flags *flags, const struct flag *list, size_t count)
{
    assert(flags->count + count <= FLAGS_MAX);
    for (size_t i = 0; i < count && flags->count < FLAGS_MAX; i++)
        flags->list[flags->count++] = list[i];
}

void flags_add_option(struct flags *flags, const sonde_option *option)
{
    struct flag flag = {.name = sonde_option_field(option, "name"),
                        .alias = sonde_option_field(option, "alias"),
                        .letter = sonde_option_field(option, "letter"),
                        .value = sonde_option_field(option, "value"),
                        .fallback = sonde_option_field(option, "default"),
                        .help = sonde_option_field(option, "help")};
    flags_add(flags, &flag, 1);
}

void flags_add_table(struct flags *flags, const struct option_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        flags_add_option(flags, &table->rows[i]);
}

void flags_add_standard(struct flags *flags)
{
    static const struct flag standard[] = {
        {"debug", .act = console_show_debug, .help = "explain each decision on standard error"},
        {"help", .letter = "h", .help = "show this help"},
        {"version", .letter = "v", .help = "show the version"},
    };
    flags_add(flags, standard, COUNT_OF(standard));
}

static bool is_word(const char *name, const char *typed, size_t length)
{
    return name && strlen(name) == length && strncmp(name, typed, length) == 0;
}

static enum argument_kind unknown(struct arguments *arguments, const char *dashes, const char *name,
                                  size_t length)
{
    snprintf(arguments->unknown, sizeof arguments->unknown, "%s%.*s", dashes, (int)length, name);
    snprintf(arguments->problem, sizeof arguments->problem,
             "there is no option %s; --help lists them", arguments->unknown);
    arguments->text = arguments->unknown;
    return ARGUMENT_UNKNOWN;
}

/* `attached` is the value that stood in the same word, or NULL. */
static enum argument_kind take_value(struct arguments *arguments, const struct flag *flag,
                                     const char *attached)
{
    arguments->flag = flag;
    arguments->text = attached;
    if (flag->value && !attached && *arguments->rest)
        arguments->text = *arguments->rest++;
    if (!flag->value == !arguments->text)
        return ARGUMENT_FLAG;
    snprintf(arguments->problem, sizeof arguments->problem, "--%s %s%s", flag->name,
             flag->value ? "needs a value: " : "takes no value", flag->value ? flag->value : "");
    return ARGUMENT_BAD;
}

static enum argument_kind take_long(struct arguments *arguments, const char *word)
{
    const struct flags *flags = arguments->flags;
    size_t length = strcspn(word, "=");
    for (const struct flag *flag = flags->list; flag != flags->list + flags->count; flag++)
        if (is_word(flag->name, word, length) || is_word(flag->alias, word, length))
            return take_value(arguments, flag, word[length] ? word + length + 1 : NULL);
    return unknown(arguments, "--", word, length);
}

static enum argument_kind take_letter(struct arguments *arguments, const char *letters)
{
    const struct flags *flags = arguments->flags;
    const char *rest = letters[1] ? letters + 1 : NULL;
    arguments->bundle = NULL;
    for (const struct flag *flag = flags->list; flag != flags->list + flags->count; flag++)
        if (is_word(flag->letter, letters, 1)) {
            arguments->bundle = flag->value ? NULL : rest;
            return take_value(arguments, flag, flag->value ? rest : NULL);
        }
    return unknown(arguments, "-", letters, 1);
}

static enum argument_kind take_next(struct arguments *arguments)
{
    if (arguments->bundle)
        return take_letter(arguments, arguments->bundle);
    if (!arguments->operands_only && *arguments->rest && strcmp(*arguments->rest, "--") == 0) {
        arguments->operands_only = true;
        arguments->rest++;
    }
    const char *word = *arguments->rest;
    if (!word)
        return ARGUMENT_END;
    arguments->rest++;
    arguments->text = word;
    if (arguments->operands_only || word[0] != '-' || !word[1]) {
        arguments->operands_only |= arguments->flags->end_at_operand;
        return ARGUMENT_OPERAND;
    }
    return word[1] == '-' ? take_long(arguments, word + 2) : take_letter(arguments, word + 1);
}

enum argument_kind arguments_next(struct arguments *arguments)
{
    enum argument_kind kind = take_next(arguments);
    for (; kind == ARGUMENT_FLAG && arguments->flag->act; kind = take_next(arguments))
        arguments->flag->act();
    return kind;
}

/* A subcommand may follow the program's name. */
static int program_length(const struct usage *usage)
{
    return (int)strcspn(usage->tool, " ");
}

static void print_help(const struct flags *flags, const struct usage *usage)
{
    printf("usage: %s [options]%s%s\n%s\n\n", usage->tool, *usage->operands ? " " : "",
           usage->operands, usage->summary);
    for (const struct flag *flag = flags->list; flag != flags->list + flags->count; flag++) {
        int width = flag->letter ? printf("  -%s, ", flag->letter) : printf("      ");
        width += printf("--%s %s", flag->name, flag->value ? flag->value : "");
        printf("%*s%s", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", flag->help);
        if (flag->fallback)
            printf(" (default %s)", flag->fallback);
        printf("\n");
    }
    printf("\nSee %.*s(1) and sonde(7).\n", program_length(usage), usage->tool);
}

bool flags_answer_standard(const struct flags *flags, char **argv, const struct usage *usage)
{
    struct arguments arguments = {.flags = flags, .rest = argv + 1};
    for (enum argument_kind kind; (kind = arguments_next(&arguments)) != ARGUMENT_END;) {
        const char *name = kind == ARGUMENT_FLAG ? arguments.flag->name : "";
        if (strcmp(name, "help") == 0)
            print_help(flags, usage);
        else if (strcmp(name, "version") == 0)
            printf("%.*s %s\n", program_length(usage), usage->tool, sonde_version());
        else
            continue;
        return true;
    }
    return false;
}
