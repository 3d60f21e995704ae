#include "history/import/from_json.h"

#include "exec/iperf3_result.h"
#include "input/json_stream.h"

#include <stdlib.h>
#include <string.h>

struct reading {
    struct importer *importer;
    const char *name;
    json_t *run; /* of iperf3, which more documents may belong to */
    size_t run_line;
};

/* It gets no id, so that the same result makes the same record again. */
static bool end_run(const struct reading *reading)
{
    if (json_object_size(reading->run) == 0)
        return true;
    struct failure failure = {0};
    json_t *record = json_pack("{sissss s{ss}}", "schema", RECORD_SCHEMA, "probe", "exec", "status",
                               "ok", "options", "program", "iperf3");
    iperf3_read_result(reading->run, true, record, &failure);
    json_object_clear(reading->run);
    record_set_outcome(record, &failure);
    if (failure.cause != CAUSE_INPUT && !archive_objection(record))
        return importer_add(reading->importer, record, NULL);
    failure_set(&failure, CAUSE_INPUT, "iperf3's result has no start.timestamp");
    importer_refuse(reading->importer, reading->name, reading->run_line, failure.message);
    json_decref(record);
    return true;
}

static bool take_iperf3(struct reading *reading, const struct json_piece *piece)
{
    bool is_good = iperf3_is_of_run(reading->run, piece->value) || end_run(reading);
    if (json_object_size(reading->run) == 0)
        reading->run_line = piece->line;
    iperf3_add_to_run(reading->run, piece->value);
    json_decref(piece->value);
    return is_good;
}

static bool is_iperf3(const json_t *document)
{
    return !record_get(document, KEY_SCHEMA) &&
           (json_at(document, "start") ||
            (record_get(document, KEY_EVENT) && json_at(document, "data")));
}

/* It is stored as it was written, but for line ends and indentation. No string has those. */
static bool add_record(const struct reading *reading, const struct json_piece *piece)
{
    char *text = strndup(piece->text, piece->length);
    for (char *to = text, *from = text; to && (*to = *from++);)
        if (*to == '\r' || *to == '\n')
            from += strspn(from, " \t");
        else
            to++;
    bool is_good = importer_add(reading->importer, piece->value, text);
    free(text);
    return is_good;
}

static bool take_piece(struct reading *reading, const struct json_piece *piece)
{
    if (is_iperf3(piece->value))
        return take_iperf3(reading, piece);
    const char *objection = *piece->problem ? piece->problem
                            : piece->value  ? archive_objection(piece->value)
                                            : "this is not a JSON object; CSV needs --target";
    if (!objection)
        return add_record(reading, piece);
    if (strncasecmp(piece->text, "warning:", 8) != 0 && strncmp(piece->text, "iperf3:", 7) != 0)
        importer_refuse(reading->importer, reading->name, piece->line, objection);
    json_decref(piece->value);
    return true;
}

bool import_json(struct importer *importer, struct source *source)
{
    struct reading reading = {importer, source->name, .run = json_object()};
    /* iperf3 repeats keys, and prints numbers that no integer holds. */
    struct json_stream stream = {source, JSON_REJECT_DUPLICATES,
                                 .loose_flags = JSON_DECODE_INT_AS_REAL};
    source->limit = RECORD_BYTES;
    int64_t refused = importer->refused;
    bool has_json = starts_as_json(source);
    bool is_good = true;
    for (struct json_piece piece; is_good && json_stream_next(&stream, &piece);) {
        has_json |= piece.value != NULL;
        is_good = take_piece(&reading, &piece);
    }
    is_good = is_good && end_run(&reading);
    json_decref(reading.run);
    if (!has_json && importer->refused == refused)
        failure_set(&source->failure, CAUSE_INPUT, "%s %s", source->name,
                    source->offset ? "holds no JSON" : "is empty");
    return is_good;
}
