/* Runs a target on the named files and folders, without libFuzzer. */
#include "fuzz.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

static size_t replayed;

static int replay(const char *path, const struct stat *status, int kind)
{
    if (kind == FTW_D)
        return 0;
    fprintf(stderr, "%s\n", path);
    size_t size = (size_t)status->st_size;
    uint8_t *data = malloc(size ? size : 1);
    FILE *file = fopen(path, "rb");
    REQUIRE(data && file && fread(data, 1, size, file) == size);
    fclose(file);
    LLVMFuzzerTestOneInput(data, size);
    free(data);
    replayed++;
    return 0;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        REQUIRE_OF(argv[i], ftw(argv[i], replay, 4) == 0);
    REQUIRE(replayed > 0);
    printf("%zu inputs passed\n", replayed);
    return 0;
}
