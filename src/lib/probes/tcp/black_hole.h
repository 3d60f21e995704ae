/* A transfer that stalls at once has often met an MTU black hole. */
#pragma once

#include "probes/job.h"

/* After a test, on its connection. If next to nothing got through, it searches for the MTU; a black
 * hole then becomes the record's finding and the session's failure, in place of any figures. */
void tcp_explain_stall(const struct job *job, struct session *session, json_t *record);

/* The --mss whose segments fill packets of this size on the way to the session's peer. */
double tcp_mss_for(const struct session *session, double mtu);
