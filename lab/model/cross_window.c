#include "model/cross_window.h"

#include "base/macros.h"

/* Linux sizes a TCP burst to a millisecond at the flow's rate, and to at least two segments. */
static const double CLUMP_SECONDS = 1e-3;
enum { SMALLEST_CLUMP = 2 * PATH_FULL_PACKET };

static size_t clump_count(const struct hop_spec *hop)
{
    double window = (double)hop->cross.window;
    double bytes_per_second = fmin(window / nanos_to_seconds(hop->cross.rtt), hop->rate_bps / 8);
    double length = fmax(bytes_per_second * CLUMP_SECONDS, SMALLEST_CLUMP);
    size_t count = (size_t)ceil(window / fmin(length, (double)hop->cross.block));
    return MIN(count, WINDOW_MAX_CLUMPS);
}

/* An unhindered clump's time from one arrival to the next. */
static double cycle(const struct hop_spec *hop)
{
    size_t length = hop->cross.window / clump_count(hop);
    return nanos_to_seconds(hop->cross.rtt) + 8 * (double)length / hop->rate_bps;
}

void cross_window_init(struct cross_window *window, const struct hop_spec *hop,
                       struct random *random, double start)
{
    window->count = clump_count(hop);
    window->next = 0;
    window->clump_length = hop->cross.window / window->count;
    window->rtt = nanos_to_seconds(hop->cross.rtt);
    /* Exponential gaps, scaled to one cycle, are uniform times in order. */
    double sum = 0;
    for (size_t i = 0; i < window->count; i++)
        window->due[i] = sum += random_exponential(random, 1);
    double scale = cycle(hop) / (sum + random_exponential(random, 1));
    for (size_t i = 0; i < window->count; i++)
        window->due[i] = start + window->due[i] * scale;
}

void cross_window_acknowledge(struct cross_window *window, double departure)
{
    double *due = &window->due[window->next];
    double ahead = window->due[(window->next + window->count - 1) % window->count];
    *due = fmax((isnan(departure) ? *due : departure) + window->rtt, ahead);
    window->next = (window->next + 1) % window->count;
}

double cross_window_load(const struct hop_spec *hop)
{
    return fmin(8 * (double)hop->cross.window / cycle(hop) / hop->rate_bps, 1);
}
