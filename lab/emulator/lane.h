/* One direction of the emulator: holds each packet from one port until it is due at the other.
 * The model and the counters take each segment of an offloaded packet as a packet. */
#pragma once

#include "emulator/port.h"
#include "emulator/snare.h"
#include "model/path_model.h"

#include <stdio.h>
#include <sys/queue.h>

struct lane {
    const struct port *from, *to;
    struct path_model model;
    STAILQ_HEAD(, offer) offers;             /* packets whose times the model has yet to settle */
    TAILQ_HEAD(held_list, held_packet) held; /* in order of arrival time */
    size_t under_way, held_bytes;
    nanos warm_at;      /* when the receiving host's stack last ran */
    uint64_t late;      /* packets that the emulator delivered noticeably after their time */
    uint64_t stalled;   /* of those, the ones that waited for a processor */
    uint64_t failed;    /* packets that the emulator could not hold, or the host did not take */
    uint64_t offloaded; /* packets that came from the host as one with others */
    uint64_t coalesced; /* packets that went to the host as one with others */
    nanos most_late;
    struct snare snare;
    uint64_t snared;
    struct packet *halted; /* while the snare holds one, the lane admits no other */
};

/* The monotonic clock, which all lanes run on. */
nanos lane_now(void);

/* The lane starts as a path without limits. */
void lane_init(struct lane *lane, const struct port *from, const struct port *to);

/* Packets under way keep their times, and the counters run on. */
void lane_set_path(struct lane *lane, const struct path_spec *spec);

/* Each handles at most one read or write, and returns whether there was one. */
bool lane_admit(struct lane *lane);
bool lane_deliver(struct lane *lane);

/* Sends the packet that halted the lane, if one did, over the path as it is now. */
void lane_release(struct lane *lane);

/* Uses a spare moment to make the next admission and the next delivery quick. */
void lane_prepare(struct lane *lane);

/* When lane_deliver next has work to do: NEVER when nothing is under way. */
nanos lane_next_due(const struct lane *lane);

/* Prints one JSON object. */
void lane_print_counters(const struct lane *lane, FILE *out);
