#include "flow/input.h"

#include "base/bytes.h"
#include "base/encoding.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* Four times what xz's largest preset needs. */
enum { XZ_MOST_MEMORY = 256 << 20 };

/* A failure reads as the end, so that the bytes before it are all used. */
static size_t read_gzip_or_plain(struct input *input, void *buffer, size_t size)
{
    int length = *input->problem ? 0 : gzread(input->file, buffer, (unsigned)MIN(size, INT_MAX));
    int error = Z_OK;
    gzerror(input->file, &error);
    if (length <= 0 && error != Z_OK && !*input->problem)
        snprintf(input->problem, sizeof input->problem, "%s",
                 error == Z_ERRNO       ? strerror(errno)
                 : error == Z_BUF_ERROR ? "the gzip data is cut off"
                                        : "the gzip data is damaged");
    return length > 0 ? (size_t)length : 0;
}

static size_t read_xz(struct input *input, void *buffer, size_t size)
{
    lzma_stream *xz = &input->xz;
    xz->next_out = buffer;
    xz->avail_out = size;
    while (input->xz_state == LZMA_OK && xz->avail_out == size) {
        if (xz->avail_in == 0) {
            xz->next_in = input->xz_bytes;
            xz->avail_in = read_gzip_or_plain(input, input->xz_bytes, sizeof input->xz_bytes);
        }
        input->xz_state = lzma_code(xz, xz->avail_in ? LZMA_RUN : LZMA_FINISH);
    }
    lzma_ret state = input->xz_state;
    if (xz->avail_out == size && state != LZMA_STREAM_END && !*input->problem)
        snprintf(input->problem, sizeof input->problem, "the xz data %s",
                 state == LZMA_BUF_ERROR                                   ? "is cut off"
                 : state == LZMA_MEMLIMIT_ERROR || state == LZMA_MEM_ERROR ? "needs too much memory"
                                                                           : "is damaged");
    return size - xz->avail_out;
}

/* Offers the head to liblzma, and replaces it with the first bytes inside if that knows it. */
static void try_xz(struct input *input)
{
    lzma_stream_flags flags;
    input->is_xz = input->head_length >= LZMA_STREAM_HEADER_SIZE &&
                   lzma_stream_header_decode(&flags, input->head) != LZMA_FORMAT_ERROR;
    if (!input->is_xz)
        return;
    input->xz_state = lzma_stream_decoder(&input->xz, XZ_MOST_MEMORY, LZMA_CONCATENATED);
    input->xz.next_in = memcpy(input->xz_bytes, input->head, input->head_length);
    input->xz.avail_in = input->head_length;
    input->head_length = 0;
    for (size_t more = 1; more > 0 && input->head_length < sizeof input->head;
         input->head_length += more)
        more = read_xz(input, input->head + input->head_length,
                       sizeof input->head - input->head_length);
}

static ssize_t read_stream(void *cookie, char *buffer, size_t size)
{
    struct input *input = cookie;
    size_t length = 0;
    if (input->position < (int64_t)input->head_length) {
        length = MIN(size, input->head_length - (size_t)input->position);
        memcpy(buffer, input->head + input->position, length);
    } else {
        length = (input->is_xz ? read_xz : read_gzip_or_plain)(input, buffer, size);
    }
    input->position += (int64_t)length;
    return (ssize_t)length;
}

/* Reports the position, and cannot seek. */
static int seek_stream(void *cookie, off64_t *offset, int whence)
{
    if (whence != SEEK_CUR || *offset != 0)
        return -1;
    *offset = ((struct input *)cookie)->position;
    return 0;
}

static enum input_kind recognise(const uint8_t *head, size_t length)
{
    static const uint32_t captures[] = {0xa1b2c3d4, 0xa1b23c4d, 0xa1b2cd34, 0x0a0d0d0a};
    if (length < 4)
        return length == 0 ? INPUT_EMPTY : INPUT_UNKNOWN;
    uint32_t magic = (uint32_t)get_big_endian(head, 4);
    for (size_t i = 0; i < COUNT_OF(captures); i++)
        if (magic == captures[i] || magic == __builtin_bswap32(captures[i]))
            return INPUT_CAPTURE;
    if (magic >> 16 == 0x0ca5 || magic >> 16 == 0xa50c)
        return INPUT_NFCAPD;
    if (encoding_of_mark((const char *)head, length))
        return INPUT_TEXT;
    /* A crash leaves zeros between lines. */
    for (size_t i = 0; i < length; i++)
        if (head[i] < ' ' && !strchr("\t\r\n", head[i]))
            return INPUT_UNKNOWN;
    return INPUT_TEXT;
}

bool input_open_unzipped(struct input *input, const char *path, struct failure *failure)
{
    bool is_stdin = strcmp(path, "-") == 0;
    *input = (struct input){.name = is_stdin ? "stdin" : path};
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    input->file = fd >= 0 ? gzdopen(fd, "rb") : NULL;
    if (input->file)
        input->stream = fopencookie(
            input, "r", (cookie_io_functions_t){.read = read_stream, .seek = seek_stream});
    if (!input->stream)
        return failure_set(failure, CAUSE_INPUT, "cannot read %s: %s", input->name,
                           strerror(errno));
    __fsetlocking(input->stream, FSETLOCKING_BYCALLER);
    setvbuf(input->stream, input->buffer, _IOFBF, sizeof input->buffer);

    input->head_length = read_gzip_or_plain(input, input->head, sizeof input->head);
    try_xz(input);
    input->is_zipped = input->is_xz || !gzdirect(input->file);
    input->kind = recognise(input->head, input->head_length);
    return !*input->problem ||
           failure_set(failure, CAUSE_INPUT, "cannot read %s: %s", input->name, input->problem);
}

void input_close(struct input *input)
{
    if (input->stream)
        fclose(input->stream);
    if (input->file)
        gzclose(input->file);
    lzma_end(&input->xz);
    input->stream = NULL;
    input->file = NULL;
}
