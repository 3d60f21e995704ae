/* UDP tests in iperf3's protocol, whose ends exchange their counts only when the test is over. */
#pragma once

#include "iperf3/control.h"
#include "probes/udp/udp.h"

/* A client's whole measurement, on a session with no connection. */
void udp_measure_iperf3(struct session *session, const struct udp_options *options, json_t *record);

void udp_serve_iperf3(struct iperf3_test *test, const void *values);
