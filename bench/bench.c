#include "bench/bench.h"

#include "bench/os.h"

#include <err.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DEFAULT_DURATION_MS = 250
};

void bench_wait(struct bench *bench)
{
    while (bench->pending > 0)
        uv_run(&bench->node.loop, UV_RUN_DEFAULT);
}

void bench_settle(struct bench *bench)
{
    if (bench->pending == 0)
        errx(EXIT_FAILURE, "more operations ended than were begun");
    if (--bench->pending == 0)
        uv_stop(&bench->node.loop);
}

static void start_timer(uv_timer_t *timer, uv_timer_cb callback, uint32_t ms)
{
    uv_update_time(timer->loop);
    must_uv(uv_timer_start(timer, callback, ms, 0));
}

static void wake(uv_timer_t *timer)
{
    bench_settle(timer->loop->data);
}

void bench_sleep(struct bench *bench, uint32_t ms)
{
    bench->pending++;
    start_timer(&bench->pause, wake, ms);
    bench_wait(bench);
}

static void on_poll_closed(uv_handle_t *handle)
{
    bench_settle(handle->loop->data);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    uv_close((uv_handle_t *)poll, on_poll_closed);
}

void bench_wait_readable(struct bench *bench, int fd)
{
    uv_poll_t poll;
    must_uv(uv_poll_init(&bench->node.loop, &poll, fd));
    must_uv(uv_poll_start(&poll, UV_READABLE, on_readable));
    bench->pending++;
    bench_wait(bench);
}

static void on_deadline(uv_timer_t *timer)
{
    struct bench *bench = timer->loop->data;
    bench->time_is_up = true;
}

static uint32_t duration_ms(const struct bench *bench)
{
    return bench->options->duration_ms ? bench->options->duration_ms : DEFAULT_DURATION_MS;
}

void bench_start_clock(struct bench *bench)
{
    bench->time_is_up = false;
    start_timer(&bench->deadline, on_deadline, duration_ms(bench));
    bench->started_ns = uv_hrtime();
}

double bench_seconds(const struct bench *bench)
{
    return (double)(uv_hrtime() - bench->started_ns) / 1e9;
}

void bench_report_rate(struct bench *bench, uint64_t confirmed)
{
    bench->sample.value = (double)confirmed / bench_seconds(bench);
    bench->sample.confirmed = confirmed;
}

void bench_repeat(struct bench *bench, uint64_t (*round)(struct bench *bench))
{
    uint64_t confirmed = 0;
    bench_start_clock(bench);
    do
        confirmed += round(bench);
    while (!bench->time_is_up);
    bench_report_rate(bench, confirmed);
}

uint32_t bench_take_names(struct bench *bench, uint32_t count)
{
    bench->names_taken += count;
    return bench->names_taken - count;
}

void bench_name(const struct bench *bench, uint32_t serial, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%06x-%08x", bench->name_prefix & 0xffffff, serial);
}

covey_ref bench_spawn_local(struct bench *bench, const char *class_name, const void *args,
                            size_t size)
{
    const covey_props props = {.class_name = class_name, .args = {.data = args, .size = size}};
    covey_ref ref;
    must(bench->system, covey_spawn_local(bench->system, &props, &ref), "spawn_local");
    return ref;
}

static char *run_command(struct bench *bench, const char *const argv[], bool quiet, int *status)
{
    char *text = NULL;
    size_t size = 0;
    FILE *collected = open_memstream(&text, &size);
    if (!collected)
        err(EXIT_FAILURE, "open_memstream");

    int output = -1;
    const pid_t pid = start_program(argv, quiet, &output);
    for (ssize_t got = 1; got > 0;) {
        char chunk[64 * 1024];
        bench_wait_readable(bench, output);
        got = read(output, chunk, sizeof chunk);
        if (got > 0)
            fwrite(chunk, 1, (size_t)got, collected);
    }
    close(output);
    if (fclose(collected) != 0 || waitpid(pid, status, 0) != pid)
        err(EXIT_FAILURE, "running %s", argv[0]);
    return text;
}

char *bench_command(struct bench *bench, const char *const argv[])
{
    int status = 0;
    char *text = run_command(bench, argv, false, &status);
    if (status != 0)
        errx(EXIT_FAILURE, "%s %s failed: %.200s", argv[0], argv[1], text);
    return text;
}

char *bench_try_command(struct bench *bench, const char *const argv[])
{
    int status = 0;
    char *text = run_command(bench, argv, true, &status);
    if (status == 0)
        return text;
    free(text);
    return NULL;
}
