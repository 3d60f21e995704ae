#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FOLD_COLUMN = 100 };

static bool reserve(struct text *text, size_t more)
{
    size_t needed = text->length + more + 1;
    if (needed <= text->capacity)
        return true;
    char *grown = realloc(text->data, 2 * needed);
    if (!grown)
        return false;
    text->data = grown;
    text->capacity = 2 * needed;
    return true;
}

void text_add_list(struct text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0 || !reserve(text, (size_t)length)) {
        text->failed = true;
        return;
    }
    vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
    text->length += (size_t)length;
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    if (!reserve(text, length)) {
        text->failed = true;
        return;
    }
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

static size_t current_column(const struct text *text)
{
    size_t column = 0;
    while (column < text->length && text->data[text->length - column - 1] != '\n')
        column++;
    return column;
}

void text_add_folded(struct text *text, size_t indent, const char *words)
{
    for (bool first = true; *words; first = false) {
        size_t length = strcspn(words, " ");
        if (!first && current_column(text) + 1 + length > FOLD_COLUMN)
            text_add(text, "\n%*s", (int)indent, "");
        else if (!first)
            text_add(text, " ");
        text_add(text, "%.*s", (int)length, words);
        words += length + strspn(words + length, " ");
    }
    text_add(text, "\n");
}

char *text_finish(struct text *text)
{
    text_add(text, "%s", "");
    char *data = text->data;
    if (text->failed) {
        free(data);
        data = NULL;
    }
    *text = (struct text){0};
    return data;
}

/* The length of the printable UTF-8 character at `at`, or 0. */
static size_t printable_length(const unsigned char *at)
{
    static const unsigned least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (*at < 0x80)
        return *at >= 0x20 && *at != 0x7f;
    if (*at < 0xc2 || *at > 0xf4)
        return 0;
    size_t length = 2U + (*at >= 0xe0) + (*at >= 0xf0);
    unsigned point = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3fU);
    }
    bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
    return point >= least[length] && point <= 0x10ffff && !is_surrogate ? length : 0;
}

void text_make_printable(char *string)
{
    while (*string) {
        size_t length = printable_length((const unsigned char *)string);
        if (length == 0)
            *string = '?';
        string += length ? length : 1;
    }
}

bool text_is_printable(const char *string)
{
    for (size_t length = 0; *string; string += length) {
        length = printable_length((const unsigned char *)string);
        if (length == 0)
            return false;
    }
    return true;
}

void text_copy_printable(char *to, size_t size, const char *from)
{
    snprintf(to, size, "%s", from ? from : "");
    text_make_printable(to);
}

bool has_word(const char *words, const char *word)
{
    for (size_t length; words && *(words += strspn(words, " ")); words += length) {
        length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
    }
    return false;
}
