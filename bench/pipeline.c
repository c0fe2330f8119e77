#include "bench/pipeline.h"

#include "bench/os.h"

#include <err.h>
#include <stdlib.h>

static void retry(covey_system *system, const covey_result *result, void *context);

static void call(struct lane *lane)
{
    const struct pipeline *pipeline = lane->pipeline;
    covey_system *system = pipeline->bench->system;
    covey_status status = pipeline->call(lane);
    if (status == COVEY_MAILBOX_FULL)
        status = covey_when_writable(system, lane->target, retry, lane);
    must(system, status, pipeline->what);
}

static void retry(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    struct lane *lane = context;
    must_succeed(result, lane->pipeline->what);
    call(lane);
}

static void advance(struct lane *lane)
{
    struct pipeline *pipeline = lane->pipeline;
    if (pipeline->limit ? pipeline->issued == pipeline->limit : pipeline->bench->time_is_up) {
        bench_settle(pipeline->bench);
        return;
    }
    lane->serial = pipeline->issued++;
    if (pipeline->latencies_us)
        lane->started_ns = uv_hrtime();
    call(lane);
}

void lane_done(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    struct lane *lane = context;
    struct pipeline *pipeline = lane->pipeline;
    if (pipeline->latencies_us)
        series_add(pipeline->latencies_us, (double)(uv_hrtime() - lane->started_ns) / 1e3);
    must_succeed(result, pipeline->what);
    if (pipeline->take)
        pipeline->take(lane, result);
    pipeline->confirmed++;
    advance(lane);
}

void check_echo(struct lane *lane, const covey_result *result)
{
    if (result->reply.size != lane->pipeline->bench->load.size)
        errx(EXIT_FAILURE, "an echo has %zu bytes", result->reply.size);
}

void pipeline_run(struct pipeline *pipeline)
{
    const bool is_short = pipeline->limit != 0 && pipeline->limit < pipeline->width;
    const uint32_t width = is_short ? pipeline->limit : pipeline->width;
    struct lane *lanes = allocate(width, sizeof *lanes);
    pipeline->bench->pending += width;
    for (uint32_t i = 0; i < width; i++) {
        lanes[i] = (struct lane){.pipeline = pipeline, .index = i};
        advance(&lanes[i]);
    }
    bench_wait(pipeline->bench);
    free(lanes);
}

void pipeline_measure_rate(struct pipeline *pipeline)
{
    bench_start_clock(pipeline->bench);
    pipeline_run(pipeline);
    bench_report_rate(pipeline->bench, pipeline->confirmed);
}

void pipeline_measure_latency(struct pipeline *pipeline)
{
    struct series latencies = {0};
    pipeline->latencies_us = &latencies;
    pipeline_measure_rate(pipeline);
    pipeline->latencies_us = NULL;
    report_latencies(pipeline->bench, &latencies);
}

void report_latencies(struct bench *bench, struct series *latencies)
{
    bench->sample.value = series_quantile(latencies, 0.5);
    bench->sample.confirmed = latencies->count;
    sample_add(&bench->sample, "p99", FOLD_MEDIAN, series_quantile(latencies, 0.99));
    sample_add(&bench->sample, "p99.9", FOLD_MEDIAN, series_quantile(latencies, 0.999));
    series_free(latencies);
}
