#include "stats/delay_histogram.h"

#include "base/macros.h"

#define BIN_RATIO 1.01

void delay_histogram_add(struct delay_histogram *histogram, nanos delay)
{
    double bin = log((double)MAX(delay, MICROSECOND) / (double)MICROSECOND) / log(BIN_RATIO);
    histogram->bins[MIN((size_t)bin, DELAY_BINS - 1)]++;
    histogram->least = histogram->count ? MIN(histogram->least, delay) : delay;
    histogram->most = MAX(histogram->most, delay);
    histogram->count++;
}

double delay_histogram_quantile(const struct delay_histogram *histogram, double share)
{
    if (!histogram->count)
        return NAN;
    double rank = share * (double)(histogram->count - 1);
    size_t bin = 0;
    uint64_t below = histogram->bins[0];
    while ((double)below <= rank && bin + 1 < DELAY_BINS)
        below += histogram->bins[++bin];
    double middle = (double)MICROSECOND * pow(BIN_RATIO, (double)bin + 0.5);
    return fmin(fmax(middle, (double)histogram->least), (double)histogram->most) / (double)SECOND;
}
