/* Turns, clocks, and the life of the loop's handles.
 *
 * A turn always comes straight after a poll. So one turn serves everything that the poll brought,
 * and after a stall, answers that wait in a socket are read before anything times out. */
#include "lib/uv/loop.h"

#include <sodium.h>
#include <time.h>
#include <unistd.h>

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

uint64_t io_now(struct io *io)
{
    (void)io;
    return read_clock(CLOCK_BOOTTIME);
}

/* No coarse clock counts sleep, but the coarse wall clock changes with every tick and on waking. */
uint64_t io_now_coarse(struct io *io)
{
    struct timespec tick;
    clock_gettime(CLOCK_REALTIME_COARSE, &tick);
    if (tick.tv_nsec != io->coarse_tick.tv_nsec || tick.tv_sec != io->coarse_tick.tv_sec) {
        io->coarse_tick = tick;
        io->coarse_now = io_now(io);
    }
    return io->coarse_now;
}

uint64_t io_wall_clock_us(struct io *io)
{
    (void)io;
    return read_clock(CLOCK_REALTIME) / MICROSECOND;
}

void io_random(struct io *io, void *buffer, size_t size)
{
    (void)io;
    randombytes_buf(buffer, size);
}

static void stay_awake(uv_idle_t *idle)
{
    (void)idle;
}

void io_request_turn(struct io *io)
{
    if (!io->closing)
        uv_idle_start(&io->turn_wanted, stay_awake);
}

static void on_spin(uv_idle_t *spin)
{
    struct io *io = spin->data;
    if (io_now(io) >= io->spin_until)
        uv_idle_stop(spin);
}

void io_note_traffic(struct io *io)
{
    io_request_turn(io);
    if (io->busy_poll != 0 && !io->closing) {
        io->spin_until = io_now(io) + io->busy_poll;
        uv_idle_start(&io->spin, on_spin);
    }
}

static void on_alarm(uv_timer_t *alarm)
{
    struct io *io = alarm->data;
    io->alarm_at = NEVER;
    io_request_turn(io);
}

static void set_alarm(struct io *io, uint64_t at)
{
    if (at == io->alarm_at)
        return;
    io->alarm_at = at;
    if (at == NEVER) {
        uv_timer_stop(&io->alarm);
        return;
    }
    uv_update_time(io->loop);
    const uint64_t now = io_now(io);
    uv_timer_start(&io->alarm, on_alarm, at > now ? (at - now - 1) / MILLISECOND + 1 : 0, 0);
}

static void after_poll(uv_check_t *check)
{
    struct io *io = check->data;
    if (!uv_is_active((uv_handle_t *)&io->turn_wanted))
        return;
    uv_idle_stop(&io->turn_wanted);
    const uint64_t next = io->turn(io->context);
    if (next == 0)
        io_request_turn(io);
    else if (!io->closing)
        set_alarm(io, next);
}

static void on_wake(uv_async_t *wake)
{
    io_note_traffic(wake->data);
}

void io_wake(struct io *io)
{
    uv_async_send(&io->wake);
}

static void on_chore_finished(uv_async_t *signal)
{
    chores_collect(signal->data);
}

static void destroy(struct io *io)
{
    if (io_owns_loop(io))
        uv_loop_close(io->loop);
    const struct heap heap = io->heap;
    heap_free(&heap, io);
}

static void adopt(struct io *io, void *handle)
{
    ((uv_handle_t *)handle)->data = io;
    io->holds++;
}

/* Only a loop's first async handle needs a descriptor, so nothing after that can fail. */
static int open_handles(struct io *io)
{
    const int error = uv_async_init(io->loop, &io->wake, on_wake);
    if (error != 0)
        return error;
    uv_async_init(io->loop, &io->chore_finished, on_chore_finished);
    uv_idle_init(io->loop, &io->turn_wanted);
    uv_idle_init(io->loop, &io->spin);
    uv_check_init(io->loop, &io->after_poll);
    uv_timer_init(io->loop, &io->alarm);
    uv_timer_init(io->loop, &io->sockets.accept_pause);
    adopt(io, &io->wake);
    adopt(io, &io->chore_finished);
    adopt(io, &io->turn_wanted);
    adopt(io, &io->spin);
    adopt(io, &io->after_poll);
    adopt(io, &io->alarm);
    adopt(io, &io->sockets.accept_pause);
    return uv_check_start(&io->after_poll, after_poll);
}

int io_open(const struct io_options *options, struct io **io)
{
    if (sodium_init() < 0)
        return UV_EIO;
    struct io *opened = heap_alloc(options->heap, sizeof *opened);
    if (opened == NULL)
        return UV_ENOMEM;
    *opened = (struct io){.heap = *options->heap,
                          .turn = options->turn,
                          .context = options->context,
                          .loop = options->loop,
                          .alarm_at = NEVER,
                          .busy_poll = options->busy_poll_us * MICROSECOND,
                          .coarse_tick.tv_nsec = -1,
                          .state_directory = -1};
    list_init(&opened->chores);
    list_init(&opened->sockets.streams);

    int error = opened->loop == NULL ? uv_loop_init(&opened->private_loop) : 0;
    if (error == 0 && opened->loop == NULL)
        opened->loop = &opened->private_loop;
    if (error == 0)
        error = open_handles(opened);
    if (error != 0) {
        destroy(opened);
        return error;
    }
    *io = opened;
    return 0;
}

static void on_handle_closed(uv_handle_t *handle)
{
    io_release(handle->data);
}

static void close_handle(void *handle)
{
    uv_close(handle, on_handle_closed);
}

void io_release(struct io *io)
{
    io->holds--;
    if (io->holds == 1) { /* only the signal that chores use is left */
        close_handle(&io->chore_finished);
    } else if (io->holds == 0) {
        if (io->state_directory >= 0)
            close(io->state_directory);
        io->has_closed = true;
        io->closed(io->context);
    }
}

void io_close(struct io *io, void (*closed)(void *context))
{
    io->closing = true;
    io->closed = closed;
    sockets_close(io);
    chores_abandon(io);
    close_handle(&io->wake);
    close_handle(&io->turn_wanted);
    close_handle(&io->spin);
    close_handle(&io->after_poll);
    close_handle(&io->alarm);
    close_handle(&io->sockets.accept_pause);
}

void io_free(struct io *io)
{
    if (io->running)
        io->free_wanted = true;
    else
        destroy(io);
}

bool io_owns_loop(const struct io *io)
{
    return io->loop == &io->private_loop;
}

static void stop_running(struct io *io)
{
    io->running = false;
    if (io->free_wanted)
        destroy(io);
}

void io_run(struct io *io)
{
    io->running = true;
    while (!io->has_closed)
        uv_run(io->loop, io_owns_loop(io) ? UV_RUN_DEFAULT : UV_RUN_ONCE);
    stop_running(io);
}

void io_poll(struct io *io)
{
    io->running = true;
    uv_run(io->loop, UV_RUN_NOWAIT);
    stop_running(io);
}

int io_poll_fd(const struct io *io)
{
    return uv_backend_fd(io->loop);
}

int io_poll_timeout_ms(struct io *io)
{
    uv_update_time(io->loop);
    return uv_backend_timeout(io->loop);
}
