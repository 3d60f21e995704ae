/* The trains of each stage of a plan. Each function appends to plan->round, within the budget, and
 * appends nothing if its stage has nothing more to learn. */
#pragma once

#include "probes/abw/estimate/train_plan.h"

/* As far as the capacity is known. */
size_t plan_budget_bytes(const struct train_plan *plan);

void plan_ramp(struct train_plan *plan, const struct train_samples *samples);
void plan_gaps(struct train_plan *plan, const struct train_samples *samples);
void plan_pairs(struct train_plan *plan, const struct train_samples *samples);
void plan_light(struct train_plan *plan, const struct train_samples *samples);
void plan_load(struct train_plan *plan, const struct train_samples *samples);
void plan_bucket(struct train_plan *plan, const struct train_samples *samples);
void plan_policer(struct train_plan *plan, const struct train_samples *samples);
void plan_burst(struct train_plan *plan, const struct train_samples *samples);
void plan_backlog(struct train_plan *plan, const struct train_samples *samples);
