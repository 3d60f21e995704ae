#include "model/recording.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct recording *loaded;

static size_t count_lines(FILE *file)
{
    size_t count = 0;
    for (char line[32]; fgets(line, sizeof line, file);)
        count++;
    return count;
}

static bool read_times(FILE *file, struct recording *recording)
{
    unsigned long long last = 0;
    for (size_t i = 0; i < recording->count; i++) {
        char line[32], *end;
        if (!fgets(line, sizeof line, file))
            return false;
        unsigned long long time = strtoull(line, &end, 10);
        if (end == line || end[strspn(end, " \r\n")] || time < last || time > UINT32_MAX)
            return false;
        recording->milliseconds[i] = (uint32_t)time;
        last = time;
    }
    return last > 0;
}

static struct recording *read_recording(FILE *file)
{
    size_t count = count_lines(file);
    struct recording *recording = malloc(sizeof *recording + count * sizeof(uint32_t));
    if (!recording)
        return NULL;
    recording->count = count;
    if (fseek(file, 0, SEEK_SET) == 0 && read_times(file, recording))
        return recording;
    free(recording);
    return NULL;
}

const struct recording *recording_load(const char *file_name)
{
    FILE *file = fopen(file_name, "re");
    if (!file)
        return NULL;
    struct recording *fresh = read_recording(file);
    fclose(file);
    if (!fresh)
        return NULL;
    for (const struct recording *old = loaded; old; old = old->next) {
        if (old->count == fresh->count &&
            memcmp(old->milliseconds, fresh->milliseconds, old->count * sizeof(uint32_t)) == 0) {
            free(fresh);
            return old;
        }
    }
    fresh->next = loaded;
    loaded = fresh;
    return fresh;
}

double recording_seconds(const struct recording *recording)
{
    return recording->milliseconds[recording->count - 1] / 1e3;
}

double recording_mean_bps(const struct recording *recording)
{
    return 8.0 * RECORDING_LINE_BYTES * (double)recording->count / recording_seconds(recording);
}
