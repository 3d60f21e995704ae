#include "output.h"

#include "base/array.h"
#include "base/text.h"
#include "console.h"
#include "contents.h"
#include "csv_log.h"
#include "files.h"
#include "net/clock.h"
#include "net/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* These stand in for an errno. */
enum { OTHER_LOG = -1, NOT_TEXT = -2, IS_A_LOG = -3, FOREIGN = -4, IN_USE = -5 };

/* Rewriting an exposition that grows takes no more than a tenth of the time. */
enum { REST_FACTOR = 9 };

#define ARRAY_END "\n]\n"

static enum format_mode mode_of(const struct output *output)
{
    static const struct {
        const char *name;
        enum format_mode mode;
    } formats[] = {
#define FORMAT(name, write, mode, holds) {name, mode},
#include "format/formats.def"
    };
    size_t i = 0;
    while (i + 1 < COUNT_OF(formats) && strcmp(formats[i].name, output->format) != 0)
        i++;
    return formats[i].mode;
}

static const char *error_text(int error)
{
    if (error == NOT_TEXT)
        return "it holds something other than text, and was left as it is; name a new file";
    if (error == IS_A_LOG)
        return "it is a log of records, which this format would spoil; name a new file, or add "
               "to it with the --format that it has";
    if (error == FOREIGN)
        return "it holds something other than Sonde's results in this format, and was left as it "
               "is; name a new file";
    if (error == IN_USE)
        return "another option names the same file, which was left as it is; name a new file";
    if (error == OTHER_LOG)
        return "it is not a CSV log of this probe, and was left as it is; name a new file";
    return strerror(error);
}

static void note_error(struct output *output, int error)
{
    if (!output->error)
        output->error = error;
}

/* 0 for what is not a regular file. */
static off_t file_size(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) ? file.st_size : 0;
}

/* False if the file is empty, or may be written but not read. */
static bool read_log_start(int fd, char start[CSV_LOG_START_BYTES])
{
    ssize_t length = file_size(fd) > 0 ? pread(fd, start, CSV_LOG_START_BYTES - 1, 0) : 0;
    if (length <= 0)
        return false;
    start[length] = '\0';
    /* Part of a header would give rows that are too short. */
    if (length == CSV_LOG_START_BYTES - 1 && !strpbrk(start, "\r\n"))
        *start = '\0';
    return true;
}

static bool suits_file(int fd, const char *probe)
{
    char json[128];
    snprintf(json, sizeof json, "{\"schema\": 1, \"probe\": \"%s\"}", probe);
    sonde_record *blank = sonde_record_parse(json, NULL);
    char *csv = sonde_record_format(blank, "csv");
    char log[CSV_LOG_START_BYTES];
    bool suits = !csv || !read_log_start(fd, log) || csv_log_takes(log, csv);
    sonde_free(csv);
    sonde_record_free(blank);
    return suits;
}

/* Returns 0 if the file is blank or of this format, or else the error. */
static int check_contents(struct output *output)
{
    char start[CONTENTS_BYTES];
    ssize_t length = file_peek(output->path, start, sizeof start);
    /* A log may be one that can be written and not read. */
    if (length < 0)
        return mode_of(output) >= REPLACES_DOCUMENT ? errno : 0;
    enum contents contents = contents_judge(start, (size_t)length, output->format);
    output->is_checked = contents == CONTENTS_SAME;
    /* `echo > FILE` leaves a line, where a header has to come first. */
    if (contents == CONTENTS_BLANK && length > 0 && output->fd >= 0)
        return ftruncate(output->fd, 0) == 0 ? 0 : errno;
    if (contents == CONTENTS_BLANK || contents == CONTENTS_SAME)
        return 0;
    if (contents == CONTENTS_NOT_TEXT)
        return NOT_TEXT;
    if (mode_of(output) == APPENDS_ROWS)
        return OTHER_LOG;
    return contents == CONTENTS_OTHER_LOG ? IS_A_LOG : FOREIGN;
}

static bool is_named_otherwise(const struct output *output)
{
    int fd = open(output->path, O_PATH | O_CLOEXEC);
    bool is_named = false;
    for (size_t i = 0; i < output->spared_count; i++)
        is_named |=
            file_has_name(fd, strcmp(output->spared[i], "-") ? output->spared[i] : "/dev/stdin");
    close_fd(&fd);
    return is_named;
}

/* Takes a turn at the file that has the name now. Returns 0 or the error. */
static int begin_turn(struct output *output)
{
    if (output->is_plain && !file_has_name(output->fd, output->path)) {
        if (output->fd >= 0 && close(output->fd) != 0)
            note_error(output, errno);
        output->fd = open(output->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        output->is_checked = false;
    }
    if (output->fd < 0)
        output->fd = open(output->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (output->fd < 0)
        return errno;
    file_begin_turn(output->fd);
    return output->is_checked ? 0 : check_contents(output);
}

static bool is_replaced(const struct output *output, enum format_mode mode)
{
    return output->is_plain && mode_of(output) == mode;
}

/* A document is written in place where its folder does not let it be replaced. */
static bool can_replace_document(const char *path)
{
    return file_can_replace(path) && (access(path, W_OK) == 0 || errno == ENOENT);
}

/* Returns 0 or the error. */
static int open_file(struct output *output, const char *probe)
{
    output->is_plain = file_is_replaceable(output->path);
    output->fd = -1;
    if (output->is_plain && is_named_otherwise(output))
        return IN_USE;
    if (is_replaced(output, REPLACES_EXPOSITION))
        return file_can_replace(output->path) ? check_contents(output) : errno;
    if (is_replaced(output, REPLACES_DOCUMENT))
        return can_replace_document(output->path) || access(output->path, W_OK) == 0
                   ? check_contents(output)
                   : (file_can_replace(output->path) ? EACCES : errno);
    int error = begin_turn(output);
    if (!error && mode_of(output) == APPENDS_ROWS && probe && !suits_file(output->fd, probe))
        error = OTHER_LOG;
    file_end_turn(output->fd);
    return error;
}

void output_spare(struct output *output, const char *path)
{
    if (output->spared_count < COUNT_OF(output->spared))
        output->spared[output->spared_count++] = path;
}

static void check_thresholds(const struct output *output, const char *probe, const char *flag,
                             char *thresholds, struct failure *failure)
{
    char *error = *thresholds && probe ? sonde_thresholds_error(probe, thresholds) : NULL;
    if (*thresholds && mode_of(output) != APPENDS_VERDICT)
        failure_set(failure, CAUSE_USAGE, "%s needs --format nagios", flag);
    if (error) {
        failure_set(failure, CAUSE_USAGE, "%s: %s", flag, error);
        *thresholds = '\0';
    }
    sonde_free(error);
}

bool output_open(struct output *output, const char *probe, struct failure *failure)
{
    check_thresholds(output, probe, "--warning", output->warning, failure);
    check_thresholds(output, probe, "--critical", output->critical, failure);
    int error = output->path ? open_file(output, probe) : 0;
    if (error) {
        failure_set(failure, CAUSE_LOCAL, "cannot write to %s: %s", output->path,
                    error_text(error));
        close_fd(&output->fd);
        output->fd = STDOUT_FILENO;
        output->path = NULL;
        output->is_plain = false;
    }
    return !has_failed(failure);
}

static void put(struct output *output, const char *text)
{
    console_clear_progress();
    if (!text)
        note_error(output, ENOMEM);
    else if (!output->error && !file_write_whole(output->fd, text, strlen(text)))
        note_error(output, errno);
}

static void rescue(const struct output *output, const char *text)
{
    if (output->error && output->path && text)
        file_write_whole(STDOUT_FILENO, text, strlen(text));
}

/* A line that a crash or an editor left open must not swallow the next. */
static void put_on_new_line(struct output *output, const char *text)
{
    off_t size = output->path ? file_size(output->fd) : 0;
    char last = '\n';
    if (size > 0 && pread(output->fd, &last, 1, size - 1) == 1 && last != '\n')
        put(output, "\n");
    put(output, text);
}

/* The header is read for each record, because another job may have begun the file meanwhile. */
static void put_csv(struct output *output, const char *csv)
{
    char log[CSV_LOG_START_BYTES];
    if (!output->path || !read_log_start(output->fd, log)) {
        bool is_stream = !output->is_plain;
        bool has_header =
            (output->path && file_size(output->fd) > 0) || (is_stream && output->records > 0);
        put(output, has_header ? strchr(csv, '\n') + 1 : csv);
    } else if (csv_log_takes(log, csv)) {
        char *rows = csv_log_rows(log, csv);
        put_on_new_line(output, rows);
        free(rows);
    } else {
        note_error(output, OTHER_LOG);
    }
}

static void put_lines(struct output *output, const char *text)
{
    if (output->path && !output->error)
        note_error(output, begin_turn(output));
    if (text && mode_of(output) == APPENDS_ROWS)
        put_csv(output, text);
    else
        put_on_new_line(output, text);
    if (output->path)
        file_end_turn(output->fd);
    output->is_checked |= !output->error;
    rescue(output, text);
}

/* Returns the new file's descriptor, or -1 with the error noted. */
static int begin_document(struct output *output, const char *text)
{
    note_error(output, check_contents(output));
    if (output->error)
        return -1;
    bool replaces = can_replace_document(output->path);
    int fd = replaces ? file_replace_and_keep(output->path, text)
                      : open(output->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || (!replaces && !file_write_whole(fd, text, strlen(text))))
        note_error(output, errno);
    return fd;
}

/* The file is one whole document at all times: the last run's, until this one has a record. */
static void store_json(struct output *output, const char *text, bool is_element)
{
    if (!file_has_name(output->fd, output->path) || file_size(output->fd) == 0)
        close_fd(&output->fd);
    struct text piece = {.failed = !text};
    if (text && is_element)
        text_add(&piece, "%s\n%.*s" ARRAY_END, output->fd < 0 ? "[" : ",", (int)strlen(text) - 1,
                 text);
    else if (text)
        text_add(&piece, "%s", text);
    char *bytes = text_finish(&piece);
    if (!bytes)
        note_error(output, ENOMEM);
    else if (!output->error && output->fd < 0)
        output->fd = begin_document(output, bytes);
    else if (!output->error && !file_replace_ending(output->fd, is_element ? ARRAY_END : "", bytes))
        note_error(output, errno);
    free(bytes);
}

static void put_json(struct output *output, const char *text, bool is_element)
{
    if (output->is_plain) {
        store_json(output, text, is_element);
    } else {
        if (text && is_element)
            put(output, output->records ? ",\n" : "[\n");
        char *bytes = text ? strndup(text, strlen(text) - is_element) : NULL;
        put(output, bytes);
        free(bytes);
    }
    rescue(output, text);
}

static void release_held(struct output *output)
{
    while (output->held.count > 0)
        sonde_record_free(output->held.list[--output->held.count]);
}

static void hold(struct output *output, const sonde_record *record)
{
    sonde_record *copy = sonde_record_copy(record);
    sonde_record **place =
        copy ? array_append((void *)&output->held.list, &output->held.count, sizeof(void *)) : NULL;
    if (place) {
        *place = copy;
    } else {
        sonde_record_free(copy);
        note_error(output, ENOMEM);
    }
}

static void put_exposition(struct output *output)
{
    nanos began = clock_monotonic();
    char *text =
        sonde_records_expose((const sonde_record *const *)output->held.list, output->held.count);
    if (output->is_plain)
        note_error(output, check_contents(output));
    if (!output->is_plain || !text)
        put(output, text);
    else if (!output->error && !file_replace(output->path, text))
        note_error(output, errno);
    rescue(output, text);
    sonde_free(text);
    nanos now = clock_monotonic();
    output->rests_until = output->mixes_series ? now + REST_FACTOR * (now - began) : 0;
    output->is_behind = false;
}

/* A stream can carry only one exposition, so it gets that at the end. */
void output_catch_up(struct output *output)
{
    if (output->is_behind && output->is_plain && clock_monotonic() >= output->rests_until)
        put_exposition(output);
}

static void hold_for_prometheus(struct output *output, const sonde_record *record)
{
    if (!output->mixes_series)
        release_held(output);
    hold(output, record);
    output->is_behind = true;
    output_catch_up(output);
}

static sonde_state check(const struct output *output, const sonde_record *record, char **report)
{
    return sonde_record_check(record, *output->warning ? output->warning : NULL,
                              *output->critical ? output->critical : NULL, report);
}

/* A plugin has one verdict: that of the worst record, and of the last among equals. */
static void hold_for_nagios(struct output *output, const sonde_record *record)
{
    static const int gravity[] = {
        [SONDE_STATE_WARNING] = 1, [SONDE_STATE_UNKNOWN] = 2, [SONDE_STATE_CRITICAL] = 3};
    sonde_state state = check(output, record, NULL);
    if (gravity[state] < gravity[output->state])
        return;
    output->state = state;
    release_held(output);
    hold(output, record);
}

static void put_verdict(struct output *output)
{
    char *report = NULL;
    check(output, output->held.list[0], &report);
    if (output->path || !output->is_quiet || output->state != SONDE_STATE_OK)
        put_lines(output, report);
    sonde_free(report);
}

static bool has_status(const sonde_record *record, const char *wanted)
{
    const char *status = sonde_record_string(record, "status");
    return status && strcmp(status, wanted) == 0;
}

static bool is_left_out(const struct output *output, const sonde_record *record)
{
    /* On a terminal the message on stderr says all that such a record would. */
    bool is_bare_error = has_status(record, "error") && mode_of(output) == APPENDS_PROSE &&
                         !output->is_series && sonde_record_count(record, "findings") == 0;
    return !output->path && (is_bare_error || (output->is_quiet && has_status(record, "ok")));
}

static void put_record(struct output *output, const sonde_record *record)
{
    char *text = sonde_record_format(record, output->format);
    if (mode_of(output) == REPLACES_DOCUMENT)
        put_json(output, text, output->is_series);
    else
        put_lines(output, text);
    sonde_free(text);
}

void output_record(struct output *output, const sonde_record *record)
{
    if (mode_of(output) == APPENDS_VERDICT)
        hold_for_nagios(output, record);
    else if (is_left_out(output, record))
        return;
    else if (mode_of(output) == REPLACES_EXPOSITION)
        hold_for_prometheus(output, record);
    else
        put_record(output, record);
    output->records++;
}

void output_report(struct output *output, const sonde_record *record, const char *tool)
{
    output_record(output, record);
    const char *message = sonde_record_string(record, "error.message");
    bool is_sample_line = mode_of(output) == APPENDS_PROSE && sonde_record_string(record, "group");
    if (message && (output->path || !(is_sample_line || mode_of(output) == APPENDS_VERDICT)))
        console_message(tool, "%s", message);
}

void output_interval(struct output *output, const sonde_record *interval)
{
    if (mode_of(output) != APPENDS_PROSE || output->is_series ||
        (output->is_quiet && !output->path))
        return;
    char *text = sonde_record_format(interval, "text");
    put_lines(output, text);
    sonde_free(text);
}

void output_prose(struct output *output, const char *lines)
{
    put_lines(output, lines);
}

static void put_ending(struct output *output)
{
    bool is_array = mode_of(output) == REPLACES_DOCUMENT && output->is_series;
    if (is_array && output->records == 0 && (output->path || !output->is_quiet))
        put_json(output, "[]\n", false);
    else if (is_array && output->records > 0 && !output->is_plain)
        put(output, ARRAY_END);
    else if (mode_of(output) == APPENDS_VERDICT && output->held.count > 0)
        put_verdict(output);
    else if (output->is_behind)
        put_exposition(output);
}

int output_close(struct output *output, const char *tool, sonde_status status)
{
    put_ending(output);
    release_held(output);
    free(output->held.list);
    output->held.list = NULL;
    if (output->path && output->fd >= 0 && close(output->fd) != 0)
        note_error(output, errno);
    if (output->error)
        console_message(tool, "cannot write to %s: %s", output->path ? output->path : "stdout",
                        error_text(output->error));
    if (mode_of(output) != APPENDS_VERDICT)
        return (int)(output->error ? SONDE_FAILED : status);
    bool is_incomplete = status != SONDE_OK && output->state == SONDE_STATE_OK;
    return (int)(output->error || is_incomplete ? SONDE_STATE_UNKNOWN : output->state);
}

int output_timeout_status(const struct output *output)
{
    return mode_of(output) == APPENDS_VERDICT ? SONDE_STATE_UNKNOWN : SONDE_PARTIAL;
}
