/* The public API's promises. */
#include "support/embedded.h"
#include "support/rig.h"
#include "support/suite.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

START_TEST(a_refused_option_leaves_a_message_and_a_record)
{
    ck_assert(!sonde_probe_new("nonesuch") && errno == ENOENT);
    sonde_probe *probe = sonde_probe_new("abw");
    ck_assert_ptr_null(sonde_probe_result(probe));
    ck_assert_int_eq(sonde_probe_set(probe, "port", "http"), SONDE_USAGE);
    ck_assert(strstr(sonde_probe_error(probe), "--port"));
    ck_assert_pstr_eq(sonde_record_string(sonde_probe_result(probe), "error.code"), "usage");
    ck_assert_int_eq(sonde_probe_set_key(probe, "secret"), SONDE_FAILED);
    ck_assert_int_eq(sonde_probe_run(probe), SONDE_USAGE);
    ck_assert(strstr(sonde_probe_error(probe), "HOST"));
    sonde_probe_free(probe);
}

START_TEST(a_series_gives_a_record_a_sample_and_a_handle_runs_again)
{
    sonde_server *server = start_server(NULL);
    sonde_probe *probe = new_probe("tcp", server, OPTIONS("bytes", "1M", "count", "3"));
    for (int run = 0; run < 2; run++) {
        ck_assert_int_eq(sonde_probe_start(probe), SONDE_OK);
        ck_assert_int_eq(sonde_probe_set(probe, "count", "9"), SONDE_USAGE);
        int64_t records = 0;
        int64_t sample = 0;
        const sonde_record *record = NULL;
        for (sonde_event event; (event = await_event(probe, &record)) != SONDE_EVENT_DONE;)
            if (event == SONDE_EVENT_RECORD) {
                sonde_record_integer(record, "sample", &sample);
                ck_assert_int_eq(sample, ++records);
            }
        ck_assert_int_eq(records, 3);
        ck_assert_int_eq(sonde_probe_status(probe), SONDE_OK);
        ck_assert_ptr_eq(sonde_probe_result(probe), record);
        ck_assert_int_eq(poll(&(struct pollfd){sonde_probe_fd(probe), POLLIN, 0}, 1, 0), 0);
    }
    sonde_probe_free(probe);
    sonde_server_free(server);
}

/* How many descriptors are open, with these flags. */
static int count_descriptors(int flags)
{
    int count = 0;
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) == flags;
    return count;
}

START_TEST(descriptors_close_on_exec_and_a_cancelled_run_leaves_none)
{
    int inherited = count_descriptors(0);
    int own = count_descriptors(FD_CLOEXEC);
    sonde_server *server = start_server(NULL);
    sonde_probe *probe = new_probe(
        "tcp", server,
        OPTIONS("time", "60", "interval", "0.1", "streams", "4", "bidir", "true", "rate", "10M"));
    /* A name's lookup would outlive a run that is cancelled at once. */
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d", sonde_server_port(server));
    ck_assert_int_eq(sonde_probe_set(probe, "target", address), SONDE_OK);
    sonde_probe_start(probe);
    for (sonde_event event; (event = await_event(probe, NULL)) != SONDE_EVENT_INTERVAL;)
        ck_assert_int_eq(event, SONDE_EVENT_PROGRESS);
    ck_assert_int_eq(count_descriptors(0), inherited);

    sonde_probe_cancel(probe);
    while (await_event(probe, NULL) != SONDE_EVENT_DONE)
        continue;
    ck_assert_int_eq(sonde_probe_status(probe), SONDE_PARTIAL);
    ck_assert_pstr_eq(sonde_record_string(sonde_probe_result(probe), "status"), "partial");
    sonde_probe_start(probe);
    sonde_probe_free(probe);
    sonde_server_free(server);
    ck_assert_int_eq(count_descriptors(FD_CLOEXEC), own);
}

START_TEST(a_server_short_of_descriptors_fails_and_does_not_exit)
{
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    sonde_status status = SONDE_FAILED;
    int failures = 0;
    for (rlim_t limit = 3; status != SONDE_OK; limit++) {
        sonde_server *server = sonde_server_new();
        sonde_server_set(server, "bind", "127.0.0.1");
        sonde_server_set(server, "port", "0");
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, usual.rlim_max});
        status = sonde_server_start(server);
        setrlimit(RLIMIT_NOFILE, &usual);
        const char *error = sonde_server_error(server);
        ck_assert_msg(status == SONDE_OK || strstr(error, strerror(EMFILE)), "%s", error);
        failures += status != SONDE_OK;
        sonde_server_free(server);
    }
    ck_assert_int_gt(failures, 4);
}

static void count_line(void *context, sonde_debug_level level, const char *line)
{
    atomic_int *counts = context;
    counts[level] += strncmp(line, "mtu: ", 5) == 0;
}

START_TEST(the_debug_function_gets_the_lines_up_to_its_level)
{
    sonde_debug_level level = (sonde_debug_level)_i;
    atomic_int counts[SONDE_DEBUG_STEP + 1] = {0};
    sonde_set_debug(level, count_line, counts);
    for (int run = 0; run < 2; run++) {
        sonde_server *server = start_server(NULL);
        sonde_probe *probe = new_probe("mtu", server, OPTIONS("timeout", "30"));
        ck_assert_int_eq(sonde_probe_run(probe), SONDE_OK);
        sonde_probe_free(probe);
        sonde_server_free(server);
        ck_assert_int_eq(counts[SONDE_DEBUG_DECISION] > 0, level >= SONDE_DEBUG_DECISION);
        ck_assert_int_eq(counts[SONDE_DEBUG_STEP] > 0, level >= SONDE_DEBUG_STEP);

        sonde_set_debug(SONDE_DEBUG_STEP, NULL, counts);
        level = SONDE_DEBUG_OFF;
        counts[SONDE_DEBUG_DECISION] = counts[SONDE_DEBUG_STEP] = 0;
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_debug_function_gets_the_lines_up_to_its_level, SONDE_DEBUG_OFF,
                        SONDE_DEBUG_STEP + 1);
    tcase_add_test(tests, a_refused_option_leaves_a_message_and_a_record);
    tcase_add_test(tests, a_series_gives_a_record_a_sample_and_a_handle_runs_again);
    tcase_add_test(tests, descriptors_close_on_exec_and_a_cancelled_run_leaves_none);
    tcase_add_test(tests, a_server_short_of_descriptors_fails_and_does_not_exit);
}
