/* Congestion control for the TCP simulation: the behaviour that shapes a rate over time, no more.
 * Windows are in packets and times in seconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum stack_kind { STACK_RENO, STACK_CUBIC, STACK_BBR };

struct stack {
    enum stack_kind kind;
    double window, threshold;
    double
        early_exit; /* CUBIC leaves slow start at this window, even with the link far from full */
    double pacing;  /* packets a second; 0 for none */
    double min_rtt, rtt;

    double cubic_peak, cubic_epoch, reno_window;

    double bandwidth[10], full_bandwidth; /* BBR: the best delivery rate of each recent round */
    unsigned round, flat_rounds, phase;
    bool draining;
};

struct acknowledgement {
    double now, rtt, delivery_rate, in_flight;
    bool starts_round;
    bool may_grow; /* not in recovery, and the window is what limits the flow */
    bool window_limited;
};

void stack_acknowledged(struct stack *stack, const struct acknowledgement *ack);

/* Once per round trip with losses. */
void stack_congested(struct stack *stack, double now);
