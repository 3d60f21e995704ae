/* The trains of each stage of a plan. Each function appends to plan->round, within the budget. */
#pragma once

#include "estimate/abw/train_plan.h"

size_t plan_budget_packets(const struct train_plan *plan, const struct train_samples *samples);

void plan_scout(struct train_plan *plan, const struct train_samples *samples);
void plan_bursts(struct train_plan *plan, const struct train_samples *samples);
void plan_pairs(struct train_plan *plan, const struct train_samples *samples);
void plan_batches(struct train_plan *plan, const struct train_samples *samples);
void plan_load(struct train_plan *plan, const struct train_samples *samples);
void plan_spaced_pairs(struct train_plan *plan, const struct train_samples *samples);
void plan_small_packets(struct train_plan *plan, const struct train_samples *samples);
void plan_shaper(struct train_plan *plan, const struct train_samples *samples,
                 const struct shaper *shaper);
