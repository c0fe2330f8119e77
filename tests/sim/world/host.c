#include "tests/sim/world/host.h"

#include <stdio.h>
#include <string.h>

#include "tests/sim/world/stream.h"

#define EPOCH_US UINT64_C(1800000000000000) /* the wall time at which every world begins */
#define UPTIME_AT_POWER_ON SECOND
#define KERNEL_TICK (4 * MILLISECOND)
#define WAKE_LATENCY (20 * MICROSECOND)

enum {
    PORT = 7000,
    HOSTS_PER_SUBNET = 250,
    RESTLESS_TURNS_MAX = 200000
};

struct chore {
    struct task task;
    void (*action)(void *context);
    void *context;
};

static void run_loop_once(struct alarm *alarm);

static void reset_io(struct host *host)
{
    host->io = (struct io){.host = host};
    list_init(&host->io.streams);
    list_init(&host->io.stirred);
}

/* Hosts count from 1, so that n3 is 10.0.0.3. */
void host_init(struct host *host, struct world *world, size_t index)
{
    *host = (struct host){
        .world = world,
        .index = index,
        .address = {.ip = {10, 0, (uint8_t)(index / HOSTS_PER_SUBNET),
                           (uint8_t)(index % HOSTS_PER_SUBNET + 1)},
                    .port = PORT},
        .disk = {.file.heap = &world->arena.heap, .latency = 2 * MILLISECOND},
        .clock_rate = TRUE_RATE,
        .wall_offset_us = EPOCH_US,
        .wake.ring = run_loop_once,
    };
    (void)snprintf(host->name, sizeof host->name, "n%u", (uint16_t)(index + 1));
    arena_init(&host->arena);
    list_init(&host->inbox);
    reset_io(host);
}

struct host *host_at(const struct world *world, const struct address *address)
{
    size_t index = (size_t)address->ip[2] * HOSTS_PER_SUBNET + address->ip[3] - 1;
    if (index >= world->host_count || !address_equal(address, &world->hosts[index].address))
        return NULL;
    return &world->hosts[index];
}

struct uv_loop_s *host_loop(struct host *host)
{
    return (struct uv_loop_s *)host;
}

void host_change_address(struct host *host)
{
    host->address.ip[1]++;
    world_note(host->world, TIMELINE, host, "GETS A NEW ADDRESS");
}

/* ---- Clocks and chance ---- */

uint64_t io_now(struct io *io)
{
    const struct host *host = io->host;
    return UPTIME_AT_POWER_ON +
           (host->world->now - host->powered_at) * host->clock_rate / TRUE_RATE;
}

uint64_t io_now_coarse(struct io *io)
{
    return io_now(io) / KERNEL_TICK * KERNEL_TICK;
}

uint64_t host_true_time(const struct host *host, uint64_t reading)
{
    if (reading >= NEVER / TRUE_RATE)
        return NEVER;
    uint64_t uptime = max_u64(reading, UPTIME_AT_POWER_ON) - UPTIME_AT_POWER_ON;
    return host->powered_at + (uptime * TRUE_RATE + host->clock_rate - 1) / host->clock_rate;
}

uint64_t io_wall_clock_us(struct io *io)
{
    return io->host->wall_offset_us + io->host->world->now / MICROSECOND;
}

uint64_t true_wall_clock_us(const struct world *world)
{
    return EPOCH_US + world->now / MICROSECOND;
}

void host_set_wall_clock(struct host *host, uint64_t microseconds)
{
    world_note(host->world, TIMELINE, host, "WALL CLOCK is off by %.0f s",
               ((double)microseconds - (double)true_wall_clock_us(host->world)) / 1e6);
    host->wall_offset_us = microseconds - host->world->now / MICROSECOND;
}

void io_random(struct io *io, void *buffer, size_t size)
{
    uint8_t word[sizeof(uint64_t)];
    for (size_t at = 0; at < size; at += sizeof word) {
        store_u64(word, random_u64(&io->host->world->random));
        memcpy((uint8_t *)buffer + at, word, (size_t)min_u64(sizeof word, size - at));
    }
}

/* ---- Tasks ---- */

static void wake_by(struct host *host, uint64_t time)
{
    if (host->wake.slot == 0 || time < host->wake.time)
        agenda_set(&host->world->agenda, &host->wake, time);
}

void host_wake(struct host *host)
{
    wake_by(host, max_u64(host->world->now + WAKE_LATENCY, host->paused_until));
}

void host_enqueue(struct task *task)
{
    list_append(&task->host->inbox, &task->link);
    host_wake(task->host);
}

static void task_is_due(struct alarm *alarm)
{
    struct task *task = CONTAINER_OF(alarm, struct task, alarm);
    if (task->process == task->host->process)
        host_enqueue(task);
    else
        world_discard(task->host->world, task);
}

void host_schedule(struct host *host, struct task *task, void (*run)(struct task *task),
                   uint64_t delay)
{
    *task = (struct task){
        .alarm.ring = task_is_due, .host = host, .process = host->process, .run = run};
    world_set_alarm(host->world, &task->alarm, delay);
}

static void run_chore(struct task *task)
{
    const struct chore *chore = CONTAINER_OF(task, struct chore, task);
    chore->action(chore->context);
}

void host_later(struct host *host, uint64_t delay, void (*action)(void *context), void *context)
{
    struct chore *chore = world_alloc(host->world, sizeof *chore);
    *chore = (struct chore){.action = action, .context = context};
    host_schedule(host, &chore->task, run_chore, delay);
}

/* ---- The loop ---- */

static void take_turn(struct host *host)
{
    struct world *world = host->world;
    if (host->io.state != IO_OPEN)
        return;
    uint64_t wanted = host_true_time(host, host->io.turn(host->io.context));
    if (wanted <= world->now) {
        if (++host->restless_turns > RESTLESS_TURNS_MAX)
            world_fail(world, "%s spins: its loop never sleeps", host->name);
        host_wake(host);
        return;
    }
    host->restless_turns = 0;
    if (wanted != NEVER) /* real timers count in milliseconds, and ring late */
        wake_by(host, wanted + world_between(world, 0, MILLISECOND));
}

static void run_inbox(struct host *host)
{
    while (!list_is_empty(&host->inbox)) {
        struct task *task = CONTAINER_OF(host->inbox.next, struct task, link);
        list_remove(&task->link);
        task->run(task);
        world_discard(host->world, task);
    }
}

static void run_loop_once(struct alarm *alarm)
{
    struct host *host = CONTAINER_OF(alarm, struct host, wake);
    struct io *io = &host->io;
    if (host_is_paused(host)) {
        host_wake(host);
        return;
    }
    /* After a pause, libuv's timers run before or after its reads, depending on the version. */
    if (host->paused_until == host->world->now && world_chance(host->world, 50))
        take_turn(host);
    run_inbox(host);
    streams_poll(io);
    take_turn(host);
    if (streams_have_news(io))
        host_wake(host);
    if (io->state == IO_CLOSING && io->jobs == 0) {
        io->state = IO_CLOSED;
        io->closed(io->context);
    }
    host->world->after_turn(host);
}

int io_open(const struct io_options *options, struct io **io)
{
    struct host *host = (struct host *)options->loop;
    reset_io(host);
    host->io.state = IO_OPEN;
    host->io.turn = options->turn;
    host->io.context = options->context;
    host_wake(host);
    *io = &host->io;
    return 0;
}

void io_close(struct io *io, void (*closed)(void *context))
{
    io->state = IO_CLOSING;
    io->closed = closed;
    io->listening = false;
    streams_close_all(io);
    host_wake(io->host);
}

void io_free(struct io *io)
{
    if (io->state != IO_CLOSED)
        world_fail(io->host->world, "%s frees a loop that has not closed", io->host->name);
    io->state = IO_FREE;
}

void io_request_turn(struct io *io)
{
    host_wake(io->host);
}

void io_wake(struct io *io)
{
    host_wake(io->host);
}

bool io_owns_loop(const struct io *io)
{
    (void)io;
    return false;
}

_Noreturn static void refuse_to_drive(const struct io *io)
{
    world_fail(io->host->world, "%s drives its own loop, which is the world's job", io->host->name);
}

void io_run(struct io *io)
{
    refuse_to_drive(io);
}

void io_poll(struct io *io)
{
    refuse_to_drive(io);
}

int io_poll_fd(const struct io *io)
{
    refuse_to_drive(io);
}

int io_poll_timeout_ms(struct io *io)
{
    refuse_to_drive(io);
}

/* ---- Life and death ---- */

void host_power_on(struct host *host)
{
    if (!host->powered)
        host->powered_at = host->world->now;
    host->powered = true;
}

void host_kill(struct host *host, enum death death)
{
    streams_abandon(&host->io, death);
    disk_interrupt(host);
    LIST_EACH(link, &host->inbox)
        world_discard(host->world, CONTAINER_OF(link, struct task, link));
    list_init(&host->inbox);
    agenda_cancel(&host->world->agenda, &host->wake);
    arena_clear(&host->arena);
    reset_io(host);
    host->process++;
    host->paused_until = 0;
    host->powered = death != POWER_LOST;
}

void host_pause(struct host *host, uint64_t duration)
{
    world_note(host->world, TIMELINE, host, "FREEZES for %.3f s", (double)duration / SECOND);
    host->paused_until = max_u64(host->paused_until, host->world->now + duration);
}

bool host_is_paused(const struct host *host)
{
    return host->world->now < host->paused_until;
}

void host_stall(struct host *host, uint64_t duration)
{
    host_pause(host, duration);
    host->stalled = true;
    /* One nanosecond short, or the loop would be entered a second time. */
    while (host->world->now + 1 < host->paused_until)
        world_run_for(host->world, host->paused_until - host->world->now - 1);
    host->stalled = false;
}
