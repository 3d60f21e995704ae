/* Serves as the far end inside another program, with a key that never touches the disk.
 * Prints the port and the key, and serves until its input ends.
 *   ./embedded_server ADDRESS */
#include <sonde/sonde.h>
#include <stdio.h>

static void log_line(void *stream, const char *line)
{
    fprintf(stream, "%s\n", line);
}

static sonde_status serve(sonde_server *server, const char *address, const char *key)
{
    sonde_server_set_log(server, log_line, stderr);
    if (sonde_server_set(server, "bind", address) != SONDE_OK ||
        sonde_server_set(server, "port", "0") != SONDE_OK ||
        sonde_server_add_key(server, key) != SONDE_OK || sonde_server_start(server) != SONDE_OK) {
        fprintf(stderr, "%s\n", sonde_server_error(server));
        return SONDE_FAILED;
    }
    printf("%d %s\n", sonde_server_port(server), key);
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return SONDE_OK;
}

int main(int argc, char **argv)
{
    sonde_server *server = sonde_server_new();
    char *key = sonde_key_generate();
    sonde_status status =
        server && key ? serve(server, argc > 1 ? argv[1] : "", key) : SONDE_FAILED;
    sonde_server_free(server);
    sonde_free(key);
    return (int)status;
}
