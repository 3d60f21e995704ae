/* The findings of sonde-abw. */
#pragma once

#include "probes/abw/estimate/bandwidth.h"
#include "record/record.h"

struct abw_facts {
    const struct bandwidth *result;
    enum direction direction;
    const char *sender, *receiver;
    size_t asked_size;         /* IP bytes, if the user chose a length; else 0 */
    size_t packet_size;        /* IP bytes, as used */
    const char *lacks_offload; /* the end that could not use bursts, or NULL */
    bool old_server;           /* it knows no bursts */
    bool finished;             /* false if the test broke off, which the record's error explains */
};

void diagnose_abw(json_t *record, const struct abw_facts *facts);
