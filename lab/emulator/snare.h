/* Picks packets by their content, so that a fault meets an exact point of a conversation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum snare_action { SNARE_PASS, SNARE_HALT, SNARE_LOSE, SNARE_DUPLICATE, SNARE_REORDER };

/* Zeroed, it catches nothing. */
struct snare {
    enum snare_action action;
    uint64_t skip, count; /* it lets `skip` matches pass, and catches the next `count` */
    uint64_t protocol, least_length;
    unsigned char pattern[32]; /* anywhere in the packet */
    size_t pattern_length;
};

/* Reads "halt|lose|duplicate|reorder SKIP COUNT PROTOCOL LEAST-LENGTH [HEX-PATTERN]". */
bool snare_parse(struct snare *snare, const char *text);

/* What to do with this IP packet. */
enum snare_action snare_check(struct snare *snare, const unsigned char *packet, size_t length);
