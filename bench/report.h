/* Turns the samples of a case into JSON, and that into a table. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "bench/case.h"

#include <jansson.h>

json_t *report_summarise(const struct bench_case *bench_case, struct load load,
                         const struct sample *samples, size_t count);

/* Prints an object that maps each case's name to its summary, or to {"error": text}. */
void report_print_table(json_t *results);

void report_print_json(json_t *results);

#endif
