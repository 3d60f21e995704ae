/* A file or stdin, unzipped if need be, whose first bytes can be looked at before it is read. */
#pragma once

#include "base/failure.h"

#include <lzma.h>
#include <stdint.h>
#include <stdio.h>

enum input_kind { INPUT_EMPTY, INPUT_CAPTURE, INPUT_NFCAPD, INPUT_TEXT, INPUT_UNKNOWN };

struct input {
    const char *name; /* for messages */
    FILE *stream;     /* whoever reads it may close it, and then sets it to NULL */
    enum input_kind kind;
    bool is_zipped;
    char problem[100]; /* why the bytes ended early, or "" */

    struct gzFile_s *file;
    bool is_xz;
    lzma_stream xz;
    lzma_ret xz_state;
    uint8_t xz_bytes[1 << 12];
    uint8_t head[64];
    size_t head_length;
    int64_t position;
    char buffer[1 << 16];
};

/* "-" is stdin. input_close is needed after a failure too. */
bool input_open_unzipped(struct input *input, const char *path, struct failure *failure);
void input_close(struct input *input);
