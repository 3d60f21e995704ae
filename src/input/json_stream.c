#include "input/json_stream.h"

#include <string.h>

/* The zeros that a crash leaves count too. */
static bool is_one_of(int byte, const char *bytes)
{
    return byte != EOF && strchr(bytes, byte);
}

/* Files that were joined have byte order marks inside, and a terminal echoes an interrupt. */
static size_t past_blanks(struct source *source, size_t at)
{
    for (size_t step = 1; step > 0; at += step)
        step = is_one_of(source_peek(source, at), " \t\r\n") ? 1
               : source_has(source, at, "^C")                ? 2
               : source_has(source, at, BYTE_ORDER_MARK)     ? 3
                                                             : 0;
    return at;
}

/* A bracket may also open a time, or a log line such as "[INFO] ready". */
static bool opens_json(struct source *source, size_t at)
{
    if (source_peek(source, at) != '[')
        return source_peek(source, at) == '{';
    at = past_blanks(source, at + 1);
    return source_peek(source, at) == EOF || is_one_of(source_peek(source, at), "{[]");
}

bool starts_as_json(struct source *source)
{
    return opens_json(source, past_blanks(source, 0));
}

static size_t feed(void *buffer, size_t size, void *context)
{
    struct json_stream *stream = context;
    struct source *source = stream->source;
    if (stream->values > RECORD_VALUES)
        return failure_set(&source->failure, CAUSE_INPUT,
                           "%s: the record at line %zu has more than %d values", source->name,
                           source->line, RECORD_VALUES);
    /* jansson asks again if a closing brace was not the last. */
    size_t length = 0;
    for (int byte = 0; length < size && byte != '}' && byte != ']' &&
                       (byte = source_peek(source, stream->fed)) != EOF;
         stream->fed++) {
        ((char *)buffer)[length++] = (char)byte;
        stream->values += byte == ',' || byte == '{' || byte == '[';
    }
    return length;
}

static json_t *parse(struct json_stream *stream, size_t flags, json_error_t *error)
{
    stream->fed = 0;
    stream->values = stream->is_one_record ? stream->values : 0;
    return json_from_callback(feed, stream, flags | JSON_DISABLE_EOF_CHECK, error);
}

/* Broken JSON does not say where it ends. The next piece is taken to start a line, indented no
 * deeper. Returns where the last thing before that ends. */
static size_t end_of_broken(struct json_stream *stream)
{
    size_t end = 1;
    size_t indent = SIZE_MAX;
    for (size_t at = 1;; at++) {
        int byte = source_peek(stream->source, at);
        if (byte == EOF || (indent <= stream->indent && opens_json(stream->source, at)))
            return end;
        if (is_one_of(byte, "\r\n")) {
            indent = 0;
        } else if (is_one_of(byte, " \t")) {
            indent += indent != SIZE_MAX;
        } else {
            indent = SIZE_MAX;
            end = at + 1;
        }
    }
}

static void describe(struct json_piece *piece, const json_error_t *error)
{
    snprintf(piece->problem, sizeof piece->problem, "the JSON is wrong at line %zu: %s",
             piece->line + (size_t)MAX(error->line, 1) - 1,
             *error->text ? error->text : "memory ran out");
    text_make_printable(piece->problem);
}

static void take_broken(struct json_stream *stream, struct json_piece *piece,
                        const json_error_t *error)
{
    piece->length = end_of_broken(stream);
    piece->text = source_take(stream->source, piece->length);
    stream->open_arrays = 0;
    bool is_closed = is_one_of(piece->text[piece->length - 1], "}]");
    describe(piece, error);
    if (json_error_code(error) == json_error_invalid_utf8)
        snprintf(piece->problem, sizeof piece->problem, "the JSON %s",
                 text_fault((char[]){UNDECODED}, 1));
    else if (json_error_code(error) == json_error_premature_end_of_input ||
             (size_t)error->position >= piece->length + is_closed)
        snprintf(piece->problem, sizeof piece->problem, "the JSON is cut off at line %zu",
                 stream->source->line);
}

static void take_json(struct json_stream *stream, struct json_piece *piece)
{
    json_error_t error = {0};
    piece->value = parse(stream, stream->flags, &error);
    if (!piece->value && stream->loose_flags &&
        (json_error_code(&error) == json_error_duplicate_key ||
         json_error_code(&error) == json_error_numeric_overflow)) {
        describe(piece, &error);
        piece->value = parse(stream, stream->loose_flags, &error);
    }
    if (piece->value) {
        piece->length = (size_t)error.position;
        piece->text = source_take(stream->source, piece->length);
    } else if (!has_failed(&stream->source->failure)) {
        take_broken(stream, piece, &error);
    }
}

/* Moves to the next piece, past blanks and the punctuation of arrays, and returns its first byte.
 */
static int find_piece(struct json_stream *stream)
{
    struct source *source = stream->source;
    for (;; source_take(source, 1)) {
        size_t length = past_blanks(source, 0);
        const char *blanks = source_take(source, length);
        for (size_t i = 0; i < length; i++)
            stream->indent = blanks[i] == ' ' || blanks[i] == '\t' ? stream->indent + 1 : 0;
        int byte = source_peek(source, 0);
        if (byte == '[' && !stream->is_one_record && opens_json(source, 0))
            stream->open_arrays++;
        else if (byte == ']')
            stream->open_arrays -= stream->open_arrays > 0;
        else if (byte != ',')
            return byte;
    }
}

bool json_stream_next(struct json_stream *stream, struct json_piece *piece)
{
    struct source *source = stream->source;
    source->limit = RECORD_BYTES;
    bool is_over = find_piece(stream) == EOF;
    *piece = (struct json_piece){.text = "", .line = source->line};
    struct line line;
    if (is_over && stream->open_arrays > 0) {
        strcpy(piece->problem, "the JSON is cut off before the end of its array");
        stream->open_arrays = 0;
    } else if (opens_json(source, 0)) {
        take_json(stream, piece);
    } else if (source_line(source, &line)) {
        piece->text = line.text;
        piece->length = line.length;
    } else {
        return false;
    }
    stream->indent = 0;
    return piece->value || !has_failed(&source->failure);
}
