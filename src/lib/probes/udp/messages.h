/* The control messages of a UDP test. See docs/protocol.md. */
#pragma once

#include "probes/udp/sender.h"
#include "wire/fields.h"

#define UDP_READY "udp-ready"
#define UDP_INTERVAL "udp-interval"
#define UDP_REPORT "udp-report"
#define UDP_SENT "udp-sent"

json_t *udp_sent_to_message(const struct udp_sent *sent, size_t streams);
void udp_sent_from_message(struct fields *fields, size_t streams, struct udp_sent *sent);

json_t *udp_interval_to_message(const struct udp_interval *interval);
struct udp_interval udp_interval_from_message(struct fields *fields);

json_t *udp_figures_to_message(const struct udp_figures *figures);

/* Counts that do not add up are a bad field. */
struct udp_figures udp_figures_from_message(struct fields *fields);
