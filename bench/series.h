/* A growing list of measurements. */
#ifndef BENCH_SERIES_H
#define BENCH_SERIES_H

#include <stddef.h>

struct series {
    double *values;
    size_t count;
    size_t capacity;
};

void series_add(struct series *series, double value);
void series_free(struct series *series);

/* The value at `fraction` of the way from the lowest (0) to the highest (1), interpolated between
 * neighbours. Sorts the series, which must not be empty. */
double series_quantile(struct series *series, double fraction);

#endif
