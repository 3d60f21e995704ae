/* Processor use. The figures are totals, so take differences; NAN where the kernel is silent. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct thread_times {
    double running_s;
    double waiting_s; /* ready to run, with no processor to run on; 0 if unknown */
};

/* Of the calling thread. A server's tests share a process, so its total would mix them up. */
struct thread_times cpu_thread_times(void);

/* All processors together, interrupts included, in the kernel's ticks. */
struct host_times {
    double busy, total;
};

struct host_times cpu_host_times(void);

/* The same for one processor, where only interrupts and their deferred work count as busy. */
struct host_times cpu_interrupt_times(int cpu);

double cpu_mhz(void);

/* How many processors the calling thread may run on. */
size_t cpu_count(void);

bool cpu_is_available(int cpu);

/* Keeps the calling thread on that processor. */
bool cpu_pin(int cpu);
