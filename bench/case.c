#include "bench/case.h"

#include <assert.h>

struct load case_load(const struct bench_case *bench_case, const struct options *options)
{
    struct load load = bench_case->load;
    if (load.size != 0 && options->has_size)
        load.size = options->load.size;
    if (load.senders != 0 && options->load.senders != 0)
        load.senders = options->load.senders;
    if (load.actors != 0 && options->load.actors != 0)
        load.actors = options->load.actors;
    return load;
}

void sample_add(struct sample *sample, const char *name, enum fold fold, double value)
{
    assert(sample->figure_count < COUNT_OF(sample->figures));
    sample->figures[sample->figure_count++] = (struct figure){name, fold, value};
}
