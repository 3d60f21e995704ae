#include "sweep/folder.h"

#include "base/text.h"
#include "cli/files.h"
#include "input/json_stream.h"
#include "plot/html.h"
#include "plot/plotter.h"

#include "record/record.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PLAN_FILE "sweep.json"
#define CELLS_FILE "cells.jsonl"

static FILE *open_file(const struct folder *folder, const char *name, const char *mode)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder->path, name);
    return fopen(path, mode);
}

/* Closes `file`. */
static bool read_plan(const struct folder *folder, FILE *file, struct plan *plan,
                      struct failure *failure)
{
    struct source source;
    source_attach(&source, file, PLAN_FILE, NULL);
    struct json_piece piece;
    struct failure fault = {0};
    json_stream_next(&(struct json_stream){&source, .flags = JSON_REJECT_DUPLICATES}, &piece);
    if (*piece.problem)
        failure_set(&source.failure, CAUSE_INPUT, "%s/" PLAN_FILE ": %s", folder->path,
                    piece.problem);
    source_close(&source, failure);
    if (!plan_from_json(plan, piece.value, &fault))
        failure_set(failure, fault.cause, "%s/" PLAN_FILE " %s", folder->path, fault.message);
    json_decref(piece.value);
    fclose(file);
    return !has_failed(&fault);
}

static void take_record(struct folder *folder, json_t *record)
{
    size_t before = folder->visit ? results_count(&folder->results, CELL_MEASURED) : 0;
    if (!results_add(&folder->results, record))
        folder->unreadable++;
    else if (folder->visit && results_count(&folder->results, CELL_MEASURED) > before)
        folder->visit(folder->context, record);
    json_decref(record);
}

/* Goes on from the last whole line. An editor may have dropped the newline after it. */
static bool read_cells(struct folder *folder, FILE *file, struct failure *failure)
{
    off_t start = folder->length;
    struct source source;
    source_attach(&source, fseeko(file, start, SEEK_SET) == 0 ? file : NULL, CELLS_FILE, NULL);
    folder->is_recoded |= source.encoding && strcmp(source.encoding, "UTF-8") != 0;
    source.limit = RECORD_BYTES;
    for (struct line line; source_line(&source, &line);) {
        json_t *record = json_from_text(line.text, line.length, NULL);
        if (!record && !line.is_ended)
            break;
        if (line.length > 0)
            take_record(folder, record);
        folder->length = start + source.offset;
        folder->lacks_newline = !line.is_ended;
    }
    return source_close(&source, failure);
}

static bool read_results(struct folder *folder, bool has_plan, struct failure *failure)
{
    if (!results_init(&folder->results, &folder->plan, failure))
        return false;
    FILE *file = open_file(folder, CELLS_FILE, "re");
    if (!file)
        return errno == ENOENT ||
               failure_set_errno(failure, "cannot read %s/" CELLS_FILE, folder->path);
    if (has_plan)
        read_cells(folder, file, failure);
    else if (fgetc(file) != EOF)
        failure_set(failure, CAUSE_INPUT,
                    "%s has a " CELLS_FILE " but no " PLAN_FILE "; choose "
                    "another --out",
                    folder->path);
    fclose(file);
    return !has_failed(failure);
}

bool folder_read(struct folder *folder, struct failure *failure)
{
    FILE *file = open_file(folder, PLAN_FILE, "re");
    if (!file)
        return failure_set(failure, CAUSE_INPUT, "%s holds no sweep: " PLAN_FILE ": %m",
                           folder->path);
    return read_plan(folder, file, &folder->plan, failure) && read_results(folder, true, failure);
}

/* Joins the stored sweep, if there is one. */
static bool join_stored(struct folder *folder, bool *has_plan, struct failure *failure)
{
    FILE *file = open_file(folder, PLAN_FILE, "re");
    *has_plan = file != NULL;
    if (!file)
        return errno == ENOENT || failure_set_errno(failure, "cannot use %s", folder->path);
    struct plan stored;
    if (read_plan(folder, file, &stored, failure)) {
        const char *difference = plan_difference(&stored, &folder->plan);
        if (difference)
            failure_set(failure, CAUSE_USAGE,
                        "%s holds a sweep that differs in %s; repeat its command to resume it, or "
                        "choose another --out",
                        folder->path, difference);
        else
            folder->plan.repeat = MAX(folder->plan.repeat, stored.repeat);
        memcpy(folder->plan.group, stored.group, sizeof stored.group);
    }
    plan_free(&stored);
    return !has_failed(failure);
}

bool folder_takes_report(const char *path, struct failure *failure)
{
    char mark[64];
    snprintf(mark, sizeof mark, "\"format\": %d,\n  \"group\": ", PLAN_FORMAT);
    return folder_may_put(path, "index.html", HTML_MARK, failure) &&
           folder_may_put(path, "summary.json", mark, failure);
}

bool folder_adopt(struct folder *folder, struct plan *plan, struct failure *failure)
{
    folder->plan = *plan;
    plan->options = plan->pairs = NULL;
    if (!folder->path)
        return results_init(&folder->results, &folder->plan, failure);
    bool has_plan = false;
    return join_stored(folder, &has_plan, failure) &&
           (has_plan || folder_takes_report(folder->path, failure)) &&
           read_results(folder, has_plan, failure);
}

bool folder_make(const char *path, struct failure *failure)
{
    char above[PATH_MAX];
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        snprintf(above, sizeof above, "%.*s", (int)(slash - path), path);
        mkdir(above, 0777);
    }
    return mkdir(path, 0777) == 0 || errno == EEXIST ||
           failure_set_errno(failure, "cannot make the folder %s", path);
}

static bool store_plan(struct folder *folder, struct failure *failure)
{
    json_t *stored = plan_to_json(&folder->plan);
    if (!*folder->plan.group) {
        record_set_new_id(stored, KEY_GROUP);
        text_copy_printable(folder->plan.group, sizeof folder->plan.group,
                            record_text(stored, KEY_GROUP));
    }
    bool ok = folder_put_json(folder->path, PLAN_FILE, stored, failure);
    json_decref(stored);
    return ok;
}

bool folder_put_json(const char *path, const char *name, const json_t *value,
                     struct failure *failure)
{
    char *json = json_to_text(value, true);
    struct text text = {.failed = !json};
    text_add(&text, "%s\n", json ? json : "");
    free(json);
    char *content = text_finish(&text);
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s/%s", path, name);
    bool ok = (content && file_replace(file, content)) ||
              failure_set_errno(failure, "cannot write %s", file);
    free(content);
    return ok;
}

bool folder_begin(struct folder *folder, struct failure *failure)
{
    if (folder->is_recoded)
        return failure_set(failure, CAUSE_INPUT, "save %s/" CELLS_FILE " as UTF-8 to add to it",
                           folder->path);
    if (!folder_make(folder->path, failure))
        return false;
    folder->cells = open_file(folder, CELLS_FILE, "a+e");
    if (!folder->cells)
        return failure_set_errno(failure, "cannot write %s/" CELLS_FILE, folder->path);
    int fd = fileno(folder->cells);
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return failure_set(failure, CAUSE_LOCAL, "another sweep is running in %s", folder->path);

    /* Another may have come and gone since the folder was read. */
    bool has_plan = false;
    size_t repeat = folder->plan.repeat;
    if (!join_stored(folder, &has_plan, failure))
        return false;
    bool stored = store_plan(folder, failure);
    folder->plan.repeat = repeat;
    if (!stored || !read_cells(folder, folder->cells, failure))
        return false;
    /* What follows the last whole line was cut short, and its cell is measured again. */
    folder->is_ours = ftruncate(fd, folder->length) == 0 &&
                      (!folder->lacks_newline || file_write_whole(fd, "\n", 1));
    return folder->is_ours ||
           failure_set_errno(failure, "cannot write %s/" CELLS_FILE, folder->path);
}

bool folder_append(struct folder *folder, const json_t *record, struct failure *failure)
{
    results_add(&folder->results, record);
    char *line = json_to_text(record, false);
    size_t length = line ? strlen(line) : 0;
    if (line)
        line[length++] = '\n';
    int fd = fileno(folder->cells);
    bool ok = (line && file_write_whole(fd, line, length) && fdatasync(fd) == 0) ||
              failure_set_errno(failure, "cannot write %s/" CELLS_FILE, folder->path);
    free(line);
    return ok;
}

void folder_close(struct folder *folder)
{
    if (folder->cells)
        fclose(folder->cells);
    folder->cells = NULL;
    results_free(&folder->results);
    plan_free(&folder->plan);
}
