/* The table of causes, and what its rules share. */
#pragma once

#include "probes/check/rules/diagnosis.h"

enum judgement {
    CAUSE_UNTESTED, /* the experiments that it needs were not run, or said nothing */
    CAUSE_RULED_OUT,
    CAUSE_SHOWN,
};

struct cause_row {
    enum finding_code code;
    bool sets_rate;   /* of the causes that do, only the first that is shown is named */
    const char *name; /* in the list of what was ruled out */
    /* Adds the experiments that it needs to `wanted`, whether or not they have been run. */
    enum judgement (*judge)(const struct path_case *path, unsigned *wanted);
    /* Optional: adds the finding or completes the probe's own, and corrects the figures. */
    void (*name_it)(struct path_case *path);
};

/* In the order of precedence; NULL past the last. */
const struct cause_row *cause_at(size_t index);

#define WANT(kind) (1U << EXPERIMENT_##kind)

/* TCP's payload in a full packet, as a share of its IP bytes. */
#define TCP_PAYLOAD_SHARE 0.965

static inline double case_number(const struct path_case *path, enum key key)
{
    return record_number(path->figures, key);
}

static inline json_t *case_finding(const struct path_case *path, enum finding_code code)
{
    return record_finding(path->record, code, path->direction);
}

static inline const struct path_case *case_opposite(const struct path_case *path)
{
    return &path->diagnosis->cases[path->direction == FORWARD ? REVERSE : FORWARD];
}

/* NULL unless it worked, and the hosts dropped next to nothing of it themselves. */
const struct arrivals *case_udp(const struct path_case *path, enum experiment_kind kind);

/* NAN unless it worked. */
double case_tcp_bps(const struct path_case *path, enum experiment_kind kind);

/* The longer test's if there was one. */
double case_throughput(const struct path_case *path);

/* Whether TCP gets less than half of what is available. */
bool case_is_slow(const struct path_case *path);

/* Whether some finding of the direction costs throughput. */
bool case_has_cause(const struct path_case *path);

/* The rate limit that UDP has met, if any. */
struct rate_limit {
    double bps, bytes; /* NAN if there is none, or its bucket's size is not known */
    bool drops;
    bool from_trains; /* sonde-abw or TCP saw it, and made a finding */
};
struct rate_limit case_rate_limit(const struct path_case *path);

/* The share of large packets that UDP lost with no queue; NAN if unknown, as behind a full one. */
double case_random_loss(const struct path_case *path);

/* Whether TCP lost packets at a rate at which the survey, which lost none, surely would have. */
bool case_only_tcp_loses(const struct path_case *path);

/* Adds the place to a finding's keys and message. */
void case_place(const struct path_case *path, json_t *finding, struct place place);

/* Of a queue or of drops under the overload. */
struct place case_bottleneck(const struct path_case *path);

/* The receiver's address for a place there. */
const char *case_address(const struct path_case *path, const struct place *place);

void finding_add_sentence(json_t *finding, const char *format, ...) PRINTF_LIKE(2);
void case_withdraw(const struct path_case *path, enum finding_code code);

/* For trains that measured a limit which is not the path's: it carries at least this. */
void case_raise_capacity(struct path_case *path, double bps);

/* limits.c */
enum judgement judge_protocol_limit(const struct path_case *path, unsigned *wanted);
void name_protocol_limit(struct path_case *path);
enum judgement judge_per_flow_limit(const struct path_case *path, unsigned *wanted);
void name_per_flow_limit(struct path_case *path);
enum judgement judge_rate_limit(const struct path_case *path, unsigned *wanted);
void name_rate_limit(struct path_case *path);

/* losses.c */
enum judgement judge_black_hole(const struct path_case *path, unsigned *wanted);
void name_black_hole(struct path_case *path);
enum judgement judge_uneven_paths(const struct path_case *path, unsigned *wanted);
void name_uneven_paths(struct path_case *path);
enum judgement judge_loss(const struct path_case *path, unsigned *wanted);
void name_loss(struct path_case *path);
