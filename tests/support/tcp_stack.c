#include "support/tcp_stack.h"

#include "base/macros.h"

#include <math.h>

#define CUBIC_BETA 0.7
#define CUBIC_C 0.4
#define BBR_STARTUP_GAIN 2.885

/* RFC 9438, with Linux's least growth of 5% a round trip before the first loss. */
static void grow_cubic(struct stack *stack, double now)
{
    if (stack->cubic_peak == 0) {
        stack->window += fmax(0.05, 1 / stack->window);
        return;
    }
    double return_time = cbrt(stack->cubic_peak * (1 - CUBIC_BETA) / CUBIC_C);
    double time = now + stack->min_rtt - stack->cubic_epoch - return_time;
    stack->reno_window += 3 * (1 - CUBIC_BETA) / (1 + CUBIC_BETA) / stack->window;
    double target = fmax(stack->cubic_peak + CUBIC_C * pow(time, 3), stack->reno_window);
    stack->window += fmin(fmax((target - stack->window) / stack->window, 0), 0.5);
}

static void steer_bbr(struct stack *stack, const struct acknowledgement *ack)
{
    static const double cycle[] = {1, 1, 1, 1, 1, 1, 1.25, 0.75};
    const size_t kept = COUNT_OF(stack->bandwidth);
    if (ack->starts_round)
        stack->bandwidth[++stack->round % kept] = 0;
    double *latest = &stack->bandwidth[stack->round % kept], best = 0;
    *latest = fmax(*latest, ack->delivery_rate);
    for (size_t i = 0; i < kept; i++)
        best = fmax(best, stack->bandwidth[i]);

    bool starting = stack->flat_rounds < 3;
    if (starting && ack->starts_round && !ack->window_limited) {
        stack->flat_rounds = best < 1.25 * stack->full_bandwidth ? stack->flat_rounds + 1 : 0;
        stack->full_bandwidth = stack->flat_rounds ? stack->full_bandwidth : best;
        stack->draining = stack->flat_rounds == 3;
    }
    double pipe = best * stack->min_rtt;
    stack->draining &= ack->in_flight > pipe;
    stack->phase += ack->starts_round && !starting && !stack->draining;
    double gain = stack->draining ? 1 / BBR_STARTUP_GAIN : cycle[stack->phase % COUNT_OF(cycle)];
    stack->pacing = starting
                        ? fmax(stack->pacing, fmax(best, 10 / stack->min_rtt) * BBR_STARTUP_GAIN)
                        : 0.99 * gain * best;
    double target = (starting ? BBR_STARTUP_GAIN : 2) * pipe + 4;
    stack->window = fmin(stack->window + 1, starting ? fmax(target, stack->window) : target);
}

void stack_acknowledged(struct stack *stack, const struct acknowledgement *ack)
{
    stack->min_rtt = stack->min_rtt > 0 ? fmin(stack->min_rtt, ack->rtt) : ack->rtt;
    stack->rtt += stack->rtt > 0 ? (ack->rtt - stack->rtt) / 8 : ack->rtt;
    if (stack->kind == STACK_BBR) {
        steer_bbr(stack, ack);
        return;
    }
    if (stack->kind == STACK_CUBIC && stack->window >= stack->early_exit)
        stack->threshold = fmin(stack->threshold, stack->window);
    if (!ack->may_grow)
        return;
    if (stack->window < stack->threshold)
        stack->window++;
    else if (stack->kind == STACK_RENO)
        stack->window += 1 / stack->window;
    else
        grow_cubic(stack, ack->now);
}

void stack_congested(struct stack *stack, double now)
{
    if (stack->kind == STACK_BBR)
        return;
    stack->cubic_peak = stack->window;
    stack->cubic_epoch = now;
    stack->window = fmax(2, stack->window * (stack->kind == STACK_RENO ? 0.5 : CUBIC_BETA));
    stack->threshold = stack->reno_window = stack->window;
}
