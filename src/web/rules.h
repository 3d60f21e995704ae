/* What the receiving end alone can tell of a download. */
#pragma once

#include "record/record.h"

struct web_evidence {
    size_t streams;
    double file_bytes;          /* if the file's end stopped the test; otherwise NAN */
    const json_t *loaded_trace; /* a trace's record from during the download, or NULL */
    bool broke_off;
};

/* Whether every handshake of `loaded`, an rtt probe's record, waited in a queue. */
bool web_queue_stands(const json_t *record, const json_t *loaded);

/* Sets "limited_by" only where there is evidence, and adds the findings. */
void diagnose_download(json_t *record, const struct web_evidence *evidence);
