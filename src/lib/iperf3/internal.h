/* Between the files that speak iperf3's protocol. */
#pragma once

#include "iperf3/control.h"

enum { IPERF3_NO_WORD = -1, IPERF3_HUNG_UP = -2, IPERF3_TIMED_OUT = -3 };

bool iperf3_send_state(struct iperf3_test *test, enum iperf3_state state);

/* Takes over `object`. */
bool iperf3_send_object(struct iperf3_test *test, json_t *object);

/* The peer's next state; or how the connection ended; or IPERF3_NO_WORD at the deadline or
 * on a failure. */
int iperf3_next_state(struct iperf3_test *test, nanos deadline);

/* After IPERF3_SERVER_ERROR: its number, which stays to be read again; 0 if none comes. */
uint64_t iperf3_peek_error(struct iperf3_test *test);

/* Fails the session with what `state` means where another was due. Returns false. */
bool iperf3_fail_state(struct iperf3_test *test, int state);

bool iperf3_expect_state(struct iperf3_test *test, enum iperf3_state wanted);

bool iperf3_begin_as_client(struct iperf3_test *test, link_preparer *prepare, void *context,
                            json_t *record);
