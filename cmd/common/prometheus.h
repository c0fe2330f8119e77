#ifndef CMD_COMMON_PROMETHEUS_H
#define CMD_COMMON_PROMETHEUS_H

#include <jansson.h>
#include <stdio.h>

/* Writes the result of the `metrics` verb in the Prometheus text format. */
void prometheus_print(FILE *out, const json_t *metrics);

#endif
