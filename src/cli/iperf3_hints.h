/* For people who type iperf3's options from habit. */
#pragma once

/* What to use instead of an option that a tool lacks, such as "-u"; NULL if it is not iperf3's. */
const char *iperf3_hint(const char *probe, const char *option);
