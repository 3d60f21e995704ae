#include "base/json.h"

#include <pthread.h>
#include <string.h>

/* Fifteen digits print a rounded figure as it was meant: 0.1, not 0.10000000000000001. */
#define DIGITS JSON_REAL_PRECISION(15)
/* What they make of the very largest doubles, and no parser takes back. */
#define ROUNDED_OUT_OF_RANGE "1.79769313486232e308"

static pthread_mutex_t localeconv_lock = PTHREAD_MUTEX_INITIALIZER;

/* jansson seeds its hash tables on first use, which would be a race between threads. */
__attribute__((constructor)) static void seed_hash_tables(void)
{
    json_object_seed(0);
}

json_t *json_from_text_with(const char *text, size_t length, size_t flags, json_error_t *error)
{
    pthread_mutex_lock(&localeconv_lock);
    json_t *value = json_loadb(text, length, flags, error);
    pthread_mutex_unlock(&localeconv_lock);
    return value;
}

json_t *json_from_callback(json_load_callback_t read, void *context, size_t flags,
                           json_error_t *error)
{
    pthread_mutex_lock(&localeconv_lock);
    json_t *value = json_load_callback(read, context, flags, error);
    pthread_mutex_unlock(&localeconv_lock);
    return value;
}

json_t *json_from_text(const char *text, size_t length, json_error_t *error)
{
    return json_from_text_with(text, length, JSON_REJECT_DUPLICATES, error);
}

json_t *json_from_loose_text(const char *text, size_t length)
{
    return json_from_text_with(text, length, JSON_DECODE_INT_AS_REAL, NULL);
}

char *json_to_text(const json_t *value, bool indented)
{
    size_t layout = indented ? JSON_INDENT(2) : JSON_COMPACT;
    pthread_mutex_lock(&localeconv_lock);
    char *text = json_dumps(value, DIGITS | layout);
    if (text && strstr(text, ROUNDED_OUT_OF_RANGE)) {
        free(text);
        text = json_dumps(value, layout);
    }
    pthread_mutex_unlock(&localeconv_lock);
    return text;
}
