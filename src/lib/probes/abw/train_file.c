#include "probes/abw/train_file.h"

#include "probes/abw/messages.h"
#include "record/hosts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define FORMAT_KEY "sonde_abw_trains"

/* A round's two lists of times are at most a control message each. */
enum { FORMAT = 1, LONGEST_LINE = 1 << 20 };

static const char *const kind_names[TRAIN_KINDS] = {
    [TRAIN_CAPACITY] = "capacity", [TRAIN_PACED] = "paced",   [TRAIN_SPARSE] = "sparse",
    [TRAIN_SMALL] = "small",       [TRAIN_BUCKET] = "bucket",
};

bool train_file_may_replace(const char *path, struct failure *failure)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return true;
    FILE *file = fopen(path, "re");
    if (!file)
        return failure_set_errno(failure, "cannot read %.200s", path);
    char start[32] = "";
    bool is_ours = fgets(start, sizeof start, file) && strstr(start, FORMAT_KEY);
    fclose(file);
    return is_ours || failure_set(failure, CAUSE_USAGE,
                                  "--save would replace %.200s, which holds something else", path);
}

/* Takes over the reference. Each line is flushed, so that a run that is killed leaves its rounds.
 */
static void write_line(FILE *file, json_t *object)
{
    char *text = json_to_text(object, false);
    const char *line = text ? text : "out of memory";
    fwrite(line, 1, strlen(line), file);
    fwrite("\n", 1, 1, file);
    fflush(file);
    free(text);
    json_decref(object);
}

FILE *train_file_create(const char *path, const json_t *record, struct failure *failure)
{
    FILE *file = fopen(path, "we");
    if (!file) {
        failure_set_errno(failure, "cannot write %.200s", path);
        return NULL;
    }
    json_t *header = json_pack("{si}", FORMAT_KEY, FORMAT);
    static const char *const keys[] = {"time", "source", "target", "source_version",
                                       "target_version"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_put_text(header, keys[i], json_text_at(record, keys[i]));
    write_line(file, header);
    return file;
}

void train_file_add_round(FILE *file, const struct train_round *round, enum direction direction,
                          const struct round_times *sent, const struct round_times *arrived)
{
    json_t *line = round_to_message(round, direction);
    for (size_t i = 0; i < round->count; i++)
        json_put_text(json_array_get(json_object_get(line, "trains"), i), "kind",
                      kind_names[round->trains[i].kind]);
    record_set_json(line, METRIC_SENT, times_to_message(sent, round_has_bursts(round)));
    json_put(line, "arrived", times_to_message(arrived, round_has_bursts(round)));
    write_line(file, line);
}

void train_file_close(FILE *file, const char *path, struct failure *failure)
{
    bool failed = ferror(file);
    if (fclose(file) != 0 || failed)
        failure_set(failure, CAUSE_LOCAL, "cannot write all of %.200s; its disk may be full", path);
}

struct replay {
    const char *path;
    FILE *file;
    size_t line_number;
    struct failure *failure;
    struct measurement measurements[DIRECTIONS];
    struct round_times sent, arrived;
    char line[LONGEST_LINE];
};

static bool refuse(struct replay *replay, const char *problem, const char *detail)
{
    return failure_set(replay->failure, CAUSE_INPUT, "%.200s, line %zu: %s%.100s", replay->path,
                       replay->line_number, problem, detail);
}

/* NULL at the end, or after a failure. */
static json_t *read_line(struct replay *replay)
{
    const char *text = "";
    while (text[strspn(text, " \t\r\n")] == '\0') {
        replay->line_number++;
        text = fgets(replay->line, sizeof replay->line, replay->file);
        if (!text && ferror(replay->file))
            failure_set_errno(replay->failure, "cannot read %.200s", replay->path);
        if (!text)
            return NULL;
    }
    /* Editors and mail programs add a byte order mark. */
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t error;
    json_t *object = json_from_text(text, strlen(text), &error);
    if (!object)
        refuse(replay, "not a whole line as sonde-abw --save writes it, in UTF-8: ", error.text);
    return object;
}

static bool read_header(struct replay *replay, json_t *record)
{
    json_t *header = read_line(replay);
    double format = json_number_at(header, FORMAT_KEY);
    record_set_text(record, KEY_SOURCE, record_text(header, KEY_SOURCE));
    record_set_text(record, KEY_TARGET, record_text(header, KEY_TARGET));
    json_decref(header);
    if (format > FORMAT)
        return refuse(replay, "a newer Sonde wrote this file; upgrade to read it", "");
    return format == FORMAT || refuse(replay, "this file was not written by sonde-abw --save", "");
}

static const char *read_kinds(const json_t *line, struct train_round *round)
{
    for (size_t i = 0; i < round->count; i++) {
        struct train *train = &round->trains[i];
        const json_t *row = json_array_get(json_object_get(line, "trains"), i);
        while (train->kind < TRAIN_KINDS && !json_text_is(row, "kind", kind_names[train->kind]))
            train->kind++;
        if (train->kind == TRAIN_KINDS)
            return "kind";
    }
    return NULL;
}

static bool read_round(struct replay *replay, const json_t *line)
{
    struct fields fields = {line, NULL};
    struct train_round round;
    struct measurement *measurement = &replay->measurements[round_from_message(&fields, &round)];
    fields.bad = fields.bad ? fields.bad : read_kinds(line, &round);
    const char *const keys[] = {"sent", "arrived"};
    for (size_t i = 0; i < COUNT_OF(keys) && !fields.bad; i++) {
        fields.object = json_object_get(line, keys[i]);
        times_from_message(&fields, round_packets(&round), i ? &replay->arrived : &replay->sent);
    }
    if (fields.bad)
        return refuse(replay, "a round has no valid ", fields.bad);
    if (!samples_have_room(&measurement->samples, &round))
        return refuse(replay, "more trains than one measurement sends", "");
    measurement_add_round(measurement, &round, &replay->sent, &replay->arrived);
    return true;
}

static void replay_rounds(struct replay *replay, bool lists_trains, json_t *record)
{
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++)
        replay->measurements[direction].facts = (struct abw_facts){
            .direction = direction,
            .sender = record_sender(record, direction),
            .receiver = record_receiver(record, direction),
        };
    for (json_t *line; !has_failed(replay->failure) && (line = read_line(replay));
         json_decref(line))
        read_round(replay, line);
    size_t trains = 0;
    for (enum direction direction = FORWARD; direction < DIRECTIONS; direction++) {
        struct measurement *measurement = &replay->measurements[direction];
        trains += measurement->samples.train_count;
        if (measurement->samples.train_count > 0)
            measurement_record(measurement, lists_trains, record, replay->failure);
    }
    if (trains == 0)
        refuse(replay, "the file ends before its first round", "");
}

void train_file_replay(const struct abw_options *options, json_t *record, struct failure *failure)
{
    struct replay *replay = calloc(1, sizeof *replay);
    FILE *file = replay ? fopen(options->replay, "re") : NULL;
    if (!file) {
        failure_set(failure, CAUSE_INPUT, "cannot read %.200s: %s", options->replay,
                    strerror(errno));
        free(replay);
        return;
    }
    replay->path = options->replay;
    replay->file = file;
    replay->failure = failure;
    if (read_header(replay, record))
        replay_rounds(replay, options->trains, record);
    fclose(file);
    free(replay);
}
