/* A virtual machine: clocks, a disk, and at most one process, whose event loop is a `struct io`.
 * Pass host_loop() as covey_options.loop to run a system on it. */
#ifndef SIM_WORLD_HOST_H
#define SIM_WORLD_HOST_H

#include "lib/io.h"
#include "tests/sim/world/world.h"

enum {
    TRUE_RATE = 1000 /* of a clock that keeps perfect time */
};

enum io_state {
    IO_FREE,
    IO_OPEN,
    IO_CLOSING,
    IO_CLOSED
};

struct io {
    struct host *host;
    enum io_state state;
    uint64_t (*turn)(void *context);
    void (*closed)(void *context);
    void *context;
    struct io_listener listener;
    bool listening;
    unsigned unread_datagrams;
    unsigned jobs;       /* work and stores, which closing waits for */
    struct store *store; /* in flight */
    struct list streams;
    struct list stirred; /* the streams that may be ready */
};

/* Something for a process to do on its loop. It starts a block from world_alloc(), which is
 * discarded once it has run or its process has died. */
struct task {
    struct alarm alarm;
    struct list link;
    struct host *host;
    uint32_t process;
    void (*run)(struct task *task);
};

struct disk {
    struct writer file;
    bool has_file;
    uint64_t latency; /* a store takes between this and four times this */
    unsigned failure_percent;
    unsigned stores;
};

struct host {
    struct world *world;
    size_t index;
    char name[8];
    struct address address;
    void *user;
    bool powered;
    uint64_t lag; /* added to every packet that comes in */
    struct disk disk;

    uint64_t clock_rate; /* set it only while no process runs */
    uint64_t powered_at;
    uint64_t wall_offset_us;

    uint32_t process; /* changes whenever one ends */
    struct arena arena;
    struct io io;
    struct list inbox; /* tasks that are due */
    struct alarm wake;
    uint64_t paused_until;
    uint64_t restless_turns;
    bool stalled; /* inside host_stall() */
};

void host_init(struct host *host, struct world *world, size_t index);
struct host *host_at(const struct world *world, const struct address *address);
struct uv_loop_s *host_loop(struct host *host);
void host_change_address(struct host *host);

/* ---- Clocks ---- */

/* The true time at which the host's monotonic clock shows `reading`. */
uint64_t host_true_time(const struct host *host, uint64_t reading);
void host_set_wall_clock(struct host *host, uint64_t microseconds);

/* What a correct wall clock shows. */
uint64_t true_wall_clock_us(const struct world *world);

/* ---- The process ---- */

enum death {
    KILLED,    /* the kernel resets its connections */
    POWER_LOST /* its peers hear nothing, and the monotonic clock starts again */
};

void host_power_on(struct host *host);

/* Drops the process and all its memory; none of its code runs. Not while it is stalled. */
void host_kill(struct host *host, enum death death);

/* Freezes the process between two turns. */
void host_pause(struct host *host, uint64_t duration);
bool host_is_paused(const struct host *host);

/* Freezes the process inside one of its callbacks, while the rest of the world runs on. */
void host_stall(struct host *host, uint64_t duration);

/* Runs `action` on the process's loop, if it lives that long. */
void host_later(struct host *host, uint64_t delay, void (*action)(void *context), void *context);

/* ---- For the other parts of the world ---- */

void host_schedule(struct host *host, struct task *task, void (*run)(struct task *task),
                   uint64_t delay);
void host_enqueue(struct task *task);
void host_wake(struct host *host);

/* Decides whether a store in flight reached the disk before its process died. */
void disk_interrupt(struct host *host);

#endif
