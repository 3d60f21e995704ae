/* Finds a policer as Flach et al. do (SIGCOMM 2016): a packet that was sent again later had been
 * dropped, the drops fit a token bucket, and the round trip does not rise before them. Pure. */
#pragma once

#include "flow/sendings.h"
#include "stats/token_bucket.h"

/* The figures count IP bytes: each packet's payload and `header_bytes`. */
struct token_bucket policer_in_sendings(const struct sending *list, size_t count,
                                        uint32_t header_bytes);
