/* Families of random paths and hosts, and how well the estimator does on each. */
#pragma once

#include "simulation/abw_run.h"

struct abw_family {
    const char *name;
    void (*vary)(struct abw_scenario *scenario, struct random *random);
};

/* NULL past the end, or if there is none. */
const struct abw_family *abw_family_at(size_t index);
const struct abw_family *abw_family_find(const char *name);

/* The same seed always gives the same member. */
struct abw_scenario abw_family_member(const struct abw_family *family, uint64_t seed);
