#include "base/encoding.h"

#include "base/macros.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

const char *encoding_of_mark(const char *bytes, size_t length)
{
    static const struct {
        const char *name, *mark;
        size_t length;
    } marks[] = {{"UTF-8", BYTE_ORDER_MARK, 3},
                 {"UTF-32LE", "\xff\xfe\0\0", 4},
                 {"UTF-32BE", "\0\0\xfe\xff", 4},
                 {"UTF-16LE", "\xff\xfe", 2},
                 {"UTF-16BE", "\xfe\xff", 2}};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (length >= marks[i].length && memcmp(bytes, marks[i].mark, marks[i].length) == 0)
            return marks[i].name;
    return NULL;
}

iconv_t decoder_open(const char *encoding)
{
    iconv_t decoder = iconv_open("UTF-8", encoding);
    return (intptr_t)decoder == -1 ? NULL : decoder;
}

size_t decoder_run(iconv_t decoder, char **from, size_t *left, bool are_last, char *to, size_t size)
{
    size_t room = size;
    while (iconv(decoder, from, left, &to, &room) == (size_t)-1 && room > 0 && *left > 0 &&
           (errno == EILSEQ || (errno == EINVAL && are_last))) {
        *to++ = UNDECODED;
        room--;
        ++*from;
        --*left;
    }
    return size - room;
}
