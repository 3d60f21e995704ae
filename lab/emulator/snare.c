#include "emulator/snare.h"

#include "base/macros.h"

#include <ctype.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stdlib.h>
#include <string.h>

static enum snare_action read_action(const char **text)
{
    static const char *const names[] = {[SNARE_HALT] = "halt ",
                                        [SNARE_LOSE] = "lose ",
                                        [SNARE_DUPLICATE] = "duplicate ",
                                        [SNARE_REORDER] = "reorder "};
    for (enum snare_action action = SNARE_HALT; action <= SNARE_REORDER; action++) {
        if (strncmp(*text, names[action], strlen(names[action])) == 0) {
            *text += strlen(names[action]);
            return action;
        }
    }
    return SNARE_PASS;
}

bool snare_parse(struct snare *snare, const char *text)
{
    struct snare read = {.action = read_action(&text)};
    uint64_t *numbers[] = {&read.skip, &read.count, &read.protocol, &read.least_length};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        char *end = NULL;
        *numbers[i] = strtoull(text, &end, 10);
        if (end == text)
            return false;
        text = end + strspn(end, " ");
    }
    for (; read.pattern_length < sizeof read.pattern && isxdigit((unsigned char)text[0]) &&
           isxdigit((unsigned char)text[1]);
         text += 2)
        read.pattern[read.pattern_length++] =
            (unsigned char)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    if (read.action == SNARE_PASS || *text)
        return false;
    *snare = read;
    return true;
}

static bool matches(const struct snare *snare, const unsigned char *packet, size_t length)
{
    if (length < MAX(snare->least_length, sizeof(struct iphdr)))
        return false;
    size_t protocol_at =
        packet[0] >> 4 == 4 ? offsetof(struct iphdr, protocol) : offsetof(struct ip6_hdr, ip6_nxt);
    return packet[protocol_at] == snare->protocol &&
           memmem(packet, length, snare->pattern, snare->pattern_length);
}

enum snare_action snare_check(struct snare *snare, const unsigned char *packet, size_t length)
{
    if (snare->count == 0 || !matches(snare, packet, length))
        return SNARE_PASS;
    if (snare->skip > 0) {
        snare->skip--;
        return SNARE_PASS;
    }
    snare->count--;
    return snare->action;
}
