#include "history/import/objects.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_OBJECT_BYTES = 256 << 20 };

static bool read_line(struct objects *objects)
{
    ssize_t length = getline(&objects->buffer, &objects->buffer_size, objects->file);
    if (length <= 0)
        return false;
    objects->at = objects->buffer;
    objects->end = objects->buffer + length;
    objects->lines_read++;
    return true;
}

/* `at` is past the opening quote. Returns the place past the closing one, or NULL. */
static const char *skip_string(const char *at, const char *end)
{
    for (const char *quote; (quote = memchr(at, '"', (size_t)(end - at))); at = quote + 1) {
        const char *slashes = quote;
        while (slashes > at && slashes[-1] == '\\')
            slashes--;
        if ((quote - slashes) % 2 == 0)
            return quote + 1;
    }
    return NULL;
}

/* Copies from the line until the object closes. False if the line ends inside a string. */
static bool copy_from_line(struct objects *objects, size_t *depth)
{
    const char *run = objects->at;
    const char *at = run;
    do {
        char byte = *at++;
        if (byte == '"') {
            at = skip_string(at, objects->end);
        } else if (byte == '{' || byte == '}') {
            *depth = byte == '{' ? *depth + 1 : *depth - 1;
        } else if (byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r') {
            /* Between two words it stays, so that "1 2" is still an error. */
            bool is_padding = at - 1 == run || strchr("{}[],:\"", at[-2]) || strchr("\r\n", byte);
            text_add_bytes(&objects->text, run, (size_t)(at - run) - is_padding);
            run = at;
        }
    } while (at && at<objects->end && * depth> 0);
    objects->at = at ? at : objects->end;
    text_add_bytes(&objects->text, run, (size_t)(objects->at - run));
    return at;
}

static enum piece take_object(struct objects *objects)
{
    for (size_t depth = 0; copy_from_line(objects, &depth);) {
        if (depth == 0)
            return objects->text.failed ? PIECE_CUT_OFF : PIECE_OBJECT;
        if (objects->text.length > LONGEST_OBJECT_BYTES || !read_line(objects) ||
            *objects->at == '{')
            break;
    }
    return PIECE_CUT_OFF;
}

/* Files that were joined can have a byte order mark in the middle, and a crash can leave zeros. */
static bool is_between_objects(char byte)
{
    return strchr(" \t\r\n[],\xef\xbb\xbf", byte);
}

enum piece objects_next(struct objects *objects)
{
    while (objects->at == objects->end || is_between_objects(*objects->at))
        if (objects->at != objects->end)
            objects->at++;
        else if (!read_line(objects))
            return PIECE_END;
    objects->text.length = 0;
    objects->line = objects->lines_read;
    if (*objects->at == '{')
        return take_object(objects);
    text_add_bytes(&objects->text, objects->at, (size_t)(objects->end - objects->at));
    objects->at = objects->end;
    return PIECE_OTHER;
}

void objects_free(struct objects *objects)
{
    free(objects->buffer);
    free(objects->text.data);
}
