#pragma once

#include <math.h>

/* The largest window that TCP can advertise. */
#define TCP_WINDOW_MOST 0x1p30
#define UNSCALED_WINDOW_BYTES 65535 /* without the window scale option */

/* The socket buffer to advise for a rate: twice the data in flight, since the kernel's own
 * overhead can take half of it, as a power of two that an int sysctl holds. */
static inline double buffer_for(double bps, double rtt)
{
    return fmin(exp2(ceil(log2(2 * bps / 8 * rtt))), TCP_WINDOW_MOST);
}
