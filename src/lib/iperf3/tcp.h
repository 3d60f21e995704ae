/* TCP tests with other programs at the far end. Each direction is measured at this end alone. */
#pragma once

#include "iperf3/control.h"
#include "probes/tcp/options.h"

bool tcp_iperf_validate(const struct tcp_options *options, const struct settings *settings,
                        struct failure *failure);

/* A client's whole measurement, on a session with no connection. */
void tcp_measure_iperf3(struct session *session, const struct tcp_options *options, json_t *record);
void tcp_measure_iperf2(struct session *session, const struct tcp_options *options, json_t *record);

void tcp_serve_iperf3(struct iperf3_test *test, const void *values);
