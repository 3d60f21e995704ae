#include "history/import/from_json.h"

#include "exec/iperf3_result.h"
#include "history/import/objects.h"

#include <string.h>

struct reading {
    struct importer *importer;
    const char *name;
    struct objects objects;
    json_t *events; /* of an iperf3 --json-stream that has not ended */
};

static void refuse(const struct reading *reading, const char *why)
{
    importer_refuse(reading->importer, reading->name, reading->objects.line, why);
}

/* It gets no id, so that the same result makes the same record again. */
static bool add_iperf3(const struct reading *reading, json_t *documents)
{
    struct failure failure = {0};
    json_t *record = json_pack("{sissss s{ss}}", "schema", RECORD_SCHEMA, "probe", "exec", "status",
                               "ok", "options", "program", "iperf3");
    iperf3_read_result(documents, true, record, &failure);
    json_array_clear(documents);
    record_set_outcome(record, &failure);
    if (failure.cause != CAUSE_INPUT && !archive_objection(record))
        return importer_add(reading->importer, record, NULL);
    failure_set(&failure, CAUSE_INPUT, "iperf3's result has no start.timestamp");
    refuse(reading, failure.message);
    json_decref(record);
    return true;
}

static bool end_events(const struct reading *reading)
{
    return json_array_size(reading->events) == 0 || add_iperf3(reading, reading->events);
}

/* Takes over `document`. */
static bool take_iperf3(const struct reading *reading, json_t *document)
{
    const char *event = record_text(document, KEY_EVENT);
    bool is_good = (event && strcmp(event, "start") != 0) || end_events(reading);
    json_array_append_new(reading->events, document);
    return is_good && (event || end_events(reading));
}

static bool is_iperf3(const json_t *document)
{
    return !record_get(document, KEY_SCHEMA) &&
           (json_at(document, "start") ||
            (record_get(document, KEY_EVENT) && json_at(document, "data")));
}

static bool take_object(const struct reading *reading)
{
    const struct text *text = &reading->objects.text;
    json_error_t error;
    json_t *document = json_from_text(text->data, text->length, &error);
    const char *objection = document ? archive_objection(document) : error.text;
    if (!objection)
        return importer_add(reading->importer, document, text->data);
    json_decref(document);
    /* iperf3 repeats keys, and prints numbers that no integer holds. */
    document = json_from_loose_text(text->data, text->length);
    if (is_iperf3(document))
        return take_iperf3(reading, document);
    json_decref(document);
    refuse(reading, objection);
    return true;
}

static bool is_iperf3_remark(const char *line)
{
    return line && (strncasecmp(line, "warning:", 8) == 0 || strncmp(line, "iperf3:", 7) == 0);
}

bool import_json(struct importer *importer, FILE *file, const char *name)
{
    struct reading reading = {importer, name, {.file = file}, json_array()};
    bool is_good = true;
    for (enum piece piece; is_good && (piece = objects_next(&reading.objects)) != PIECE_END;) {
        if (piece == PIECE_OBJECT)
            is_good = take_object(&reading);
        else if (piece == PIECE_CUT_OFF)
            refuse(&reading, "the JSON object that starts here is cut off");
        else if (!is_iperf3_remark(reading.objects.text.data))
            refuse(&reading, "this is not a JSON object; CSV needs --target");
    }
    is_good = is_good && end_events(&reading);
    json_decref(reading.events);
    objects_free(&reading.objects);
    return is_good;
}
