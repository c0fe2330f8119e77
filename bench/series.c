#include "bench/series.h"

#include <err.h>
#include <stdlib.h>

void series_add(struct series *series, double value)
{
    if (series->count == series->capacity) {
        series->capacity = series->capacity ? series->capacity * 2 : 4096;
        series->values = reallocarray(series->values, series->capacity, sizeof(double));
        if (!series->values)
            err(EXIT_FAILURE, "recording a measurement");
    }
    series->values[series->count++] = value;
}

void series_free(struct series *series)
{
    free(series->values);
    *series = (struct series){0};
}

static int compare(const void *a, const void *b)
{
    const double left = *(const double *)a;
    const double right = *(const double *)b;
    return (left > right) - (left < right);
}

double series_quantile(struct series *series, double fraction)
{
    qsort(series->values, series->count, sizeof(double), compare);
    const double position = fraction * (double)(series->count - 1);
    const size_t below = (size_t)position;
    if (below + 1 == series->count)
        return series->values[below];
    const double step = series->values[below + 1] - series->values[below];
    return series->values[below] + step * (position - (double)below);
}
