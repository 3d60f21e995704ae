/* A small seeded generator, for schedules and simulations. Tokens and keys use libsodium. */
#pragma once

#include <stdint.h>

struct random {
    uint64_t state; /* any value is a good seed */
};

uint64_t random_next(struct random *random);

/* Uniform in [0, 1). */
double random_uniform(struct random *random);

double random_exponential(struct random *random, double mean);
