#include "net/cpu.h"

#include "base/macros.h"
#include "base/nanos.h"
#include "net/sysctl.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct thread_times cpu_thread_times(void)
{
    struct timespec running;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &running);
    double scheduler[2] = {0};
    read_numbers("/proc/thread-self/schedstat", scheduler, COUNT_OF(scheduler));
    return (struct thread_times){nanos_to_seconds(nanos_from_timespec(running)),
                                 scheduler[1] / (double)SECOND};
}

enum { IDLE = 3, IOWAIT = 4, IRQ = 5, SOFTIRQ = 6, STATES = 8 }; /* columns of /proc/stat */

struct host_times cpu_interrupt_times(int cpu)
{
    struct host_times times = {NAN, NAN};
    FILE *file = fopen("/proc/stat", "re");
    if (!file)
        return times;
    char label[24], line[256];
    size_t length = (size_t)snprintf(label, sizeof label, "cpu%d ", cpu);
    while (fgets(line, sizeof line, file) && !strncmp(line, "cpu", strlen("cpu"))) {
        if (strncmp(line, label, length) != 0)
            continue;
        times = (struct host_times){0};
        char *next = line + length;
        for (size_t i = 0; i < STATES; i++) {
            double ticks = (double)strtoull(next, &next, 10);
            times.total += ticks;
            times.busy += i == IRQ || i == SOFTIRQ ? ticks : 0;
        }
    }
    fclose(file);
    return times;
}

struct host_times cpu_host_times(void)
{
    double ticks[STATES], total = 0;
    if (read_numbers("/proc/stat", ticks, STATES) != STATES)
        return (struct host_times){NAN, NAN};
    for (size_t i = 0; i < STATES; i++)
        total += ticks[i];
    return (struct host_times){total - ticks[IDLE] - ticks[IOWAIT], total};
}

static double mhz_from_cpuinfo(void)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return NAN;
    long mhz = 0;
    for (char line[256]; !mhz && fgets(line, sizeof line, file);) {
        const char *colon = strchr(line, ':');
        if (colon && !strncmp(line, "cpu MHz", strlen("cpu MHz")))
            mhz = strtol(colon + 1, NULL, 10);
    }
    fclose(file);
    return mhz > 0 ? (double)mhz : NAN;
}

/* The top speed where it varies: the current one is that of whatever the first processor does. */
double cpu_mhz(void)
{
    double khz;
    if (read_numbers("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", &khz, 1) && khz > 0)
        return khz / 1e3;
    return mhz_from_cpuinfo();
}

size_t cpu_count(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) ? 1 : (size_t)CPU_COUNT(&set);
}

bool cpu_is_available(int cpu)
{
    cpu_set_t set;
    return !sched_getaffinity(0, sizeof set, &set) && CPU_ISSET((size_t)cpu, &set);
}

bool cpu_pin(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t)cpu, &set);
    return !sched_setaffinity(0, sizeof set, &set);
}
