/* JSON text in and out. Use these, never jansson's own load and dump functions: those call
 * localeconv, which is not thread-safe. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Refuses duplicate keys. `error` may be NULL. */
json_t *json_from_text(const char *text, size_t length, json_error_t *error);

/* For another program's JSON: every number is read as a real, so that none is too large. */
json_t *json_from_loose_text(const char *text, size_t length);

/* With jansson's own flags. */
json_t *json_from_text_with(const char *text, size_t length, size_t flags, json_error_t *error);

/* The same from a stream. No other thread reads or writes JSON meanwhile. */
json_t *json_from_callback(json_load_callback_t read, void *context, size_t flags,
                           json_error_t *error);

/* For free(); NULL if memory ran out. */
char *json_to_text(const json_t *value, bool indented);

/* Loops that declare their own variables. The array or object may be NULL. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names to declare
#define json_each(index, item, array)                                                              \
    for (size_t index = 0, item##_once = 1; item##_once; item##_once = 0)                          \
        for (json_t * item; (item = json_array_get(array, index)); index++)
#define json_each_member(key, value, object)                                                       \
    for (const char *key = NULL, *key##_once = ""; key##_once;)                                    \
        for (json_t *value = NULL; key##_once; key##_once = NULL)                                  \
            json_object_foreach (object, key, value)
// NOLINTEND(bugprone-macro-parentheses)
