/* What a benchmark case is, and what one run of it yields. */
#ifndef BENCH_CASE_H
#define BENCH_CASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct bench;

enum pinning {
    UNPINNED,
    ONE_CORE, /* every process on the same core */
    TWO_CORES /* the measuring process on one core, the other nodes on another */
};

/* The processes that a case needs. Neighbouring cases with one scene share its cluster. */
struct scene {
    uint32_t nodes;    /* with the benchmark's actors; the measuring process is the last */
    uint32_t programs; /* `covey node` processes */
    enum pinning pinning;
    uint32_t busy_poll_us;
    uint32_t lease_ms;
    uint32_t names;  /* held before the first run */
    bool single_use; /* a run spoils it, so each gets a new one */
};

/* Zero where a case has no such dimension. */
struct load {
    uint32_t size;    /* bytes in a message or a checkpoint */
    uint32_t senders; /* sending actors or threads, or calls in flight */
    uint32_t actors;
};

/* How the runs' values of a figure become one. */
enum fold {
    FOLD_MEDIAN,
    FOLD_LOWEST,
    FOLD_HIGHEST
};

struct figure {
    const char *name; /* a literal, so that it is valid in the process that forked this one */
    enum fold fold;
    double value;
};

struct sample {
    double value;
    uint64_t confirmed; /* operations that the receiving side vouched for */
    struct figure figures[8];
    size_t figure_count;
};

struct bench_case {
    const char *name;
    const char *unit;
    const struct scene *scene;
    void (*measure)(struct bench *bench);
    struct load load;
    int variant;        /* for `measure` to interpret */
    uint32_t slow_runs; /* if set: this many runs by default, and no warm-up */
    const char *about;
};

struct case_set {
    const struct bench_case *cases;
    size_t count;
};

extern const struct case_set target_cases;
extern const struct case_set wide_cases;

/* The command line. Numbers are 0 and strings NULL where it was silent. */
struct options {
    bool json;
    bool verbose;
    uint32_t runs;
    uint32_t duration_ms;
    bool has_size;
    struct load load;

    const char *key_file;
    const char *bind;
    const char *join;
    const char *role;
    uint32_t busy_poll_us;
};

/* The case's load, with the user's choices in the dimensions that it has. */
struct load case_load(const struct bench_case *bench_case, const struct options *options);

void sample_add(struct sample *sample, const char *name, enum fold fold, double value);

#endif
