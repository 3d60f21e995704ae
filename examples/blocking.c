/* Measures one path and waits for the result.
 *   cc blocking.c $(pkg-config --cflags --libs sonde) -o blocking && ./blocking HOST */
#include <sonde/sonde.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    sonde_probe *probe = sonde_probe_new("abw");
    if (!probe) {
        perror("sonde_probe_new");
        return 1;
    }
    sonde_status status = sonde_probe_set(probe, "target", argc > 1 ? argv[1] : "");
    if (status == SONDE_OK)
        status = sonde_probe_run(probe);
    if (status != SONDE_OK)
        fprintf(stderr, "%s\n", sonde_probe_error(probe));

    /* What could not be measured has no key. */
    static const char *const keys[] = {"forward.capacity_bps", "forward.available_bps"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        double bps = 0;
        if (sonde_record_number(sonde_probe_result(probe), keys[i], &bps) == SONDE_OK)
            printf("%s %.0f\n", keys[i], bps);
    }
    sonde_probe_free(probe);
    return (int)status;
}
