#include "run/activity.h"

#include "base/macros.h"
#include "net/clock.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A program that waits wakes a few times a second, for some 50 us each. One that moves even
 * 1 Mbit/s handles a hundred packets in that time. */
enum { WORKING_SHARE = 1000 };
enum { MOST_PROCESSES = 1024 };

struct family {
    pid_t members[MOST_PROCESSES];
    size_t count;
};

/* False if the process is gone, or the kernel keeps no list. */
static bool add_children(struct family *family, pid_t parent)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/children", (int)parent);
    glob_t lists = {0};
    bool is_listed = glob(pattern, GLOB_NOSORT, NULL, &lists) == 0;
    for (size_t i = 0; is_listed && i < lists.gl_pathc; i++) {
        FILE *list = fopen(lists.gl_pathv[i], "re");
        if (!list)
            continue;
        for (char word[16]; family->count < MOST_PROCESSES && fscanf(list, "%15s", word) == 1;)
            family->members[family->count++] = (pid_t)strtol(word, NULL, 10);
        fclose(list);
    }
    globfree(&lists);
    return is_listed;
}

/* -1 if it cannot be told. */
static nanos time_used(pid_t pid)
{
    struct family family = {{pid}, 1};
    nanos used = 0;
    for (size_t i = 0; i < family.count; i++) {
        if (!add_children(&family, family.members[i]) && i == 0)
            return -1;
        clockid_t clock = 0;
        struct timespec time;
        if (clock_getcpuclockid(family.members[i], &clock) == 0 && clock_gettime(clock, &time) == 0)
            used += time.tv_sec * SECOND + time.tv_nsec;
    }
    return used;
}

nanos activity_idle_for(struct activity *activity)
{
    nanos now = clock_monotonic();
    nanos used = time_used(activity->pid);
    /* The sum falls when a process ends, which is work too. */
    if (used < 0 || !activity->looked ||
        llabs(used - activity->used) * WORKING_SHARE > now - activity->looked)
        activity->worked = now;
    activity->used = used;
    activity->looked = now;
    return now - activity->worked;
}
