/* The `covey` command against a running node, from the start of its process to the end. */
#include "bench/os.h"
#include "bench/pipeline.h"
#include "bench/workloads/workloads.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

/* `name` and `operand` may be NULL. Free the output. */
static char *run_verb(struct bench *bench, const char *verb, const char *name, const char *operand)
{
    char program[PATH_MAX];
    sibling_path(program, "covey");
    const char *control = bench->children[bench->child_count - 1].control;
    return bench_command(bench, (const char *const[]){program, verb, "--json", "--control", control,
                                                      name, operand, NULL});
}

static void spawn_echo(struct bench *bench)
{
    char name[NAME_SIZE];
    bench_name(bench, bench_take_names(bench, 1), name);
    free(run_verb(bench, "spawn", name, "echo"));
}

static void ask_latest_echo(struct bench *bench)
{
    char name[NAME_SIZE];
    bench_name(bench, bench->names_taken - 1, name);
    char *output = run_verb(bench, "ask", name, "hello");
    if (!strstr(output, "hello"))
        errx(EXIT_FAILURE, "`covey ask` printed no echo");
    free(output);
}

static void time_verb(struct bench *bench, void (*verb)(struct bench *bench))
{
    struct series latencies_ms = {0};
    bench_start_clock(bench);
    do {
        const uint64_t started_ns = uv_hrtime();
        verb(bench);
        series_add(&latencies_ms, (double)(uv_hrtime() - started_ns) / 1e6);
    } while (!bench->time_is_up);
    report_latencies(bench, &latencies_ms);
}

void measure_spawn_verb(struct bench *bench)
{
    time_verb(bench, spawn_echo);
}

void measure_ask_verb(struct bench *bench)
{
    spawn_echo(bench);
    time_verb(bench, ask_latest_echo);
}

void measure_actors_verb(struct bench *bench)
{
    bench_start_clock(bench);
    char *output = run_verb(bench, "actors", NULL, NULL);
    bench->sample.value = bench_seconds(bench);

    /* Parsing a million objects would hold the loop for longer than a lease. */
    for (const char *at = output; (at = strstr(at, "\"" IDLER "\"")); at++)
        bench->sample.confirmed++;
    free(output);
    if (bench->sample.confirmed != bench->scene->names)
        errx(EXIT_FAILURE, "`covey actors` listed %ju of %u names",
             (uintmax_t)bench->sample.confirmed, bench->scene->names);
}
