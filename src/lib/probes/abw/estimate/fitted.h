/* The constants of the estimator that can be neither derived nor cited. `scripts/bench abw-fit`
 * fits them to simulated paths, on seeds that neither the tests nor the docs use, and rewrites the
 * values here. Each row has a name, its value, and the families of paths that it is fitted on. */
#pragma once

/* clang-format off */
#define FITTED_CONSTANTS(X) \
    /* Gaps that grew by less than this factor on their way may be the sender's own. */ \
    X(least_spreading, 1.15, "fast slow-hosts") \
    /* Of the gaps: a smaller cluster is chance. */ \
    X(least_mode_share, 0.15, "two-links full-link pairs") \
    /* Of a packet time that is read from minimum delays. */ \
    X(minimum_delay_error, 0.15, "two-links full-link pairs") \
    /* Of the packets: with more held up, and no sharp mode, the gaps are noise. */ \
    X(noisy_share, 0.2, "noisy-timestamps two-links full-link") \
    /* Seconds by which quiet hosts vary the delay of a lone packet. */ \
    X(host_wait, 5e-06, "one-link full-link noisy-timestamps") \
    /* Of a packet time: a wait that is longer by less counts as none. */ \
    X(least_wait_share, 0.1, "one-link full-link blocks") \
    /* Of a packet time: the least error of a delay. */ \
    X(least_noise_share, 0.15, "constant-load idle pairs") \
    /* Of the time: a sender that stands still for less is calm. */ \
    X(calm_pause_share, 0.008, "paused") \
    /* Of the time: with longer pauses, small packets that come early show no bucket. */ \
    X(bunching_pause_share, 0.03, "paused") \
    /* Times the usual change of the delay: on hosts that pause, a larger one is a pause. */ \
    X(usual_jump, 5, "paused") \
    /* Of a train's length: a shorter pause of the sender hardly changes its rate. */ \
    X(brief_pause_share, 0.08, "paused") \
    /* The density of outliers, beside 1 at the peak of the normal distribution. */ \
    X(outlier_weight, 0.004, "paused stepped-clock bursty") \
    /* The prior chances. */ \
    X(idle_chance, 0.1, "idle one-link fast") \
    X(tight_link_chance, 0.3, "one-link two-links full-link batched") \
    X(equal_links_chance, 0.35, "batched fast batched-pairs") \
    X(steady_chance, 0.5, "one-link bursty many-sources") \
    X(poisson_chance, 0.6, "full-link constant-load windows") \
    X(all_met_chance, 0.3, "many-sources blocks windows full-link") \
    X(quiet_hosts_chance, 0.6, "full-link noisy-timestamps blocks") \
    /* Relative errors of the mean wait and of the diffusion that the model expects. */ \
    X(mean_wait_error, 0.1, "one-link two-links full-link") \
    X(diffusion_error, 0.3, "batched fast batched-pairs") \
    /* Times the wait among Poisson arrivals: lone packets that wait longer have met bursts. */ \
    X(burst_wait, 1.3, "many-sources blocks windows full-link") \
    /* Of a train's weight under bursts, which make its delay far from normal. */ \
    X(bursty_train_share, 0.4, "many-sources blocks windows bursty") \
    /* What the range allows for beyond the model: shares of the cross traffic, and of the \
     * variation between trains. */ \
    X(load_error, 0.06, "lossy two-links many-sources bursty") \
    X(lasting_variation, 1, "bursty many-sources") \
    /* Times its margin of error: a smaller utilisation of a varying link was not seen. */ \
    X(load_significance, 1.3, "wifi wifi-behind-wire cellular") \
    /* Of the time of a train: a link that spends more in long steps of several packets has no fixed rate. */ \
    X(least_slot_share, 0.2, "wifi-behind-wire cellular paused two-links") \
    /* Of the gaps: if more agree, the link has a packet time whatever else happens. */ \
    X(regular_share, 0.7, "slow cellular grants paused") \
    /* Times the usual train's length: a longer one met a pause. */ \
    X(paused_train, 1.5, "paused stepped-clock batched") \
    /* How many times slower the tail of a train is than its head, behind a bucket. */ \
    X(least_slowdown, 1.25, "shaped grants bursty cellular") \
    /* Of the time that the bucket gained: how far that tail may stray from a line. */ \
    X(knee_unevenness, 0.3, "shaped grants bursty cellular")
/* clang-format on */

#define FITTED_MEMBER(name, value, families) double name;
#define FITTED_VALUE(name, value, families) value,

struct fitted {
    FITTED_CONSTANTS(FITTED_MEMBER)
};

#ifdef ABW_FITTING
extern struct fitted fitted;
#else
static const struct fitted fitted = {FITTED_CONSTANTS(FITTED_VALUE)};
#endif
