#include "base/debug.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>

struct debug_sink debug_sink;

void debug_write(sonde_debug_level level, const char *format, ...)
{
    int kept = errno;
    char line[1000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_make_printable(line);
    debug_sink.write(debug_sink.context, level, line);
    errno = kept;
}
