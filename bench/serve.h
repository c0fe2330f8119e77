/* The far end of a measurement, on this device or another. */
#ifndef BENCH_SERVE_H
#define BENCH_SERVE_H

#include "bench/case.h"

/* Runs a node until SIGINT or SIGTERM. Prints a line once it is ready. */
void serve(const struct options *options);

#endif
