#include "cli/console.h"
#include "cli/flags.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct usage usage = {"sonde-keygen", "", "prints a new shared key"};

static const struct flag output = {"output", .letter = "o", .value = "FILE",
                                   .help = "write it to a new file that only you can read"};

static sonde_status write_key(const char *path)
{
    /* Never over an existing file: that could be the only copy of a key in use. */
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : STDOUT_FILENO;
    char *key = fd >= 0 ? sonde_key_generate() : NULL;
    bool written = key && dprintf(fd, "%s\n", key) > 0 && close(fd) == 0;
    if (!written)
        console_message(usage.tool, "cannot write a key to %s: %s", path ? path : "stdout",
                        strerror(errno));
    sonde_free(key);
    return written ? SONDE_OK : SONDE_FAILED;
}

int main(int argc, char **argv)
{
    struct flags flags = {.count = 0};
    flags_add(&flags, &output, 1);
    flags_add_standard(&flags);
    if (argc < 1 || flags_answer_standard(&flags, argv, &usage))
        return SONDE_OK;

    const char *path = NULL;
    struct arguments arguments = {.flags = &flags, .rest = argv + 1};
    for (enum argument_kind kind; (kind = arguments_next(&arguments)) != ARGUMENT_END;) {
        if (kind != ARGUMENT_FLAG) {
            console_message(usage.tool, "%s",
                            *arguments.problem ? arguments.problem : "name a file with -o FILE");
            return SONDE_USAGE;
        }
        path = arguments.text;
    }
    return (int)write_key(path);
}
