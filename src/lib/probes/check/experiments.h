/* Runs the experiments that the diagnosis asks for, and the retest of its first finding. */
#pragma once

#include "probes/check/parts.h"

struct check_options {
    const char *congestion;
    nanos time;
    int64_t streams;
    bool light, iperf3;
};

/* A transfer as the user asked for it, with segments that pass any black hole. */
struct part check_tcp_part(const struct parts *parts, enum direction direction);

/* After the probes have run. */
void check_diagnose(struct parts *parts);
