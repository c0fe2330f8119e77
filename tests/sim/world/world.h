/* A virtual world of hosts and a network, in which everything follows from one seed. */
#ifndef SIM_WORLD_WORLD_H
#define SIM_WORLD_WORLD_H

#include <setjmp.h>

#include "base/random.h"
#include "tests/sim/world/agenda.h"
#include "tests/sim/world/arena.h"
#include "tests/sim/world/network.h"

#define MINUTE (60 * SECOND)
#define TWO_YEARS_US (UINT64_C(2) * 365 * 24 * 3600 * 1000000)

enum verbosity {
    QUIET,
    TIMELINE, /* faults, calls, instances and the nodes' events */
    DETAIL,   /* also mail and debug logs */
    PACKETS   /* also every datagram and stream */
};

struct world {
    uint64_t now; /* true time, which no host can read */
    struct random random;
    struct arena arena; /* the simulator's own memory; it never fails */
    struct agenda agenda;
    struct network network;
    struct host *hosts;
    size_t host_count;

    /* Whoever runs programs on the hosts must set these. */
    void (*after_turn)(struct host *host);
    void (*on_store)(struct host *host);

    enum verbosity verbosity;
    uint64_t digest; /* of all that has happened; equal in two runs of one seed */
    jmp_buf on_failure;
    char failure[1024];
};

void world_init(struct world *world, uint64_t seed, enum verbosity verbosity);
void world_add_hosts(struct world *world, size_t count); /* once */
void world_free(struct world *world);

/* Zeroed memory that lasts until world_discard() or world_free(). */
void *world_alloc(struct world *world, size_t size);
void world_discard(struct world *world, void *block);
char *world_text(struct world *world, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* ---- Time ---- */

/* May be called from inside an alarm, in which case the outer call can overshoot. */
void world_run_for(struct world *world, uint64_t duration);

void world_set_alarm(struct world *world, struct alarm *alarm, uint64_t delay);
void world_later(struct world *world, uint64_t delay, void (*action)(void *context), void *context);

/* ---- Chance ---- */

/* Both bounds are included. */
uint64_t world_between(struct world *world, uint64_t low, uint64_t high);
size_t world_pick(struct world *world, size_t count);
bool world_chance(struct world *world, unsigned percent);

/* ---- The record ---- */

void world_absorb(struct world *world, uint64_t value);

/* Adds a line to the timeline. `host` may be NULL. */
void world_note(const struct world *world, enum verbosity level, const struct host *host,
                const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Ends the run by jumping to `on_failure`, out of the library if need be: all its memory is in
 * arenas. */
_Noreturn void world_fail(struct world *world, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
