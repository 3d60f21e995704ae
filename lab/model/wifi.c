#include "model/wifi.h"

/* 802.11ac at 5 GHz, in the best-effort access category. */
static const double SLOT = 9e-6, SIFS = 16e-6;
static const double PREAMBLE = 40e-6;  /* VHT, with one spatial stream */
static const double BLOCK_ACK = 32e-6; /* compressed, at 24 Mbit/s */
enum { AIFS_SLOTS = 3, CONTENTION_WINDOW = 15 };
enum { FRAME_OVERHEAD = 4 + 26 + 8 + 4 }; /* delimiter, QoS header, LLC/SNAP and FCS */

static double frame_time(const struct hop_spec *spec, size_t length)
{
    return 8 * (double)(length + FRAME_OVERHEAD) / spec->rate_bps;
}

static double access_time(double backoff_slots)
{
    return SIFS + (AIFS_SLOTS + backoff_slots) * SLOT;
}

void wifi_init(struct wifi *wifi, uint64_t seed, double start)
{
    *wifi = (struct wifi){.random = {seed}, .air_free = start, .neighbour_due = start};
}

/* The neighbour's turns are put off by ours but never dropped, so its share is exact. */
static double win_the_air(struct wifi *wifi, const struct wifi_spec *spec, double ready)
{
    double wait = access_time((double)(random_next(&wifi->random) % (CONTENTION_WINDOW + 1)));
    double hold = nanos_to_seconds(spec->hold);
    for (;;) {
        double counting_from = fmax(ready, wifi->air_free);
        if (spec->neighbour == 0 || wifi->neighbour_due > counting_from + wait)
            return counting_from + wait;
        double taken = fmax(wifi->neighbour_due, wifi->air_free);
        wait -= fmax(taken - counting_from, 0); /* the backoff counter freezes meanwhile */
        wifi->air_free = taken + hold;
        double mean_pause = hold * (1 - spec->neighbour) / spec->neighbour;
        wifi->neighbour_due += hold + random_exponential(&wifi->random, mean_pause);
    }
}

static void close_aggregate(struct wifi *wifi)
{
    double end = wifi->start + PREAMBLE + wifi->payload_time;
    wifi->air_free = end + SIFS + BLOCK_ACK;
    wifi->frames = 0;
    wifi->payload_time = 0;
    if (wifi->watched)
        wifi->watched_end = end;
    wifi->watched = false;
}

void wifi_advance(struct wifi *wifi, double now)
{
    if (wifi->frames && wifi->start < now)
        close_aggregate(wifi);
}

bool wifi_enqueue(struct wifi *wifi, const struct hop_spec *spec, double arrival, size_t length)
{
    wifi_advance(wifi, arrival);
    double time = frame_time(spec, length);
    if (wifi->frames == spec->wifi.frames ||
        (wifi->frames && wifi->payload_time + time > nanos_to_seconds(spec->wifi.airtime)))
        close_aggregate(wifi);
    if (wifi->air_free - arrival > nanos_to_seconds(spec->queue))
        return false;
    if (!wifi->frames)
        wifi->start = win_the_air(wifi, &spec->wifi, arrival);
    wifi->frames++;
    wifi->payload_time += time;
    return true;
}

double wifi_saturated_bps(const struct hop_spec *spec)
{
    double time = frame_time(spec, PATH_FULL_PACKET);
    double fitting = fmax(floor(nanos_to_seconds(spec->wifi.airtime) / time), 1);
    double frames = fmin(fitting, (double)spec->wifi.frames);
    double overhead = access_time(CONTENTION_WINDOW / 2.0) + PREAMBLE + SIFS + BLOCK_ACK;
    return (1 - spec->wifi.neighbour) * frames * 8 * PATH_FULL_PACKET / (overhead + frames * time);
}
