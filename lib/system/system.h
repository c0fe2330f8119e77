/* The state of one system, shared by the modules of lib/system/, lib/actors/ and lib/mail/.
 *
 * User code runs only in a turn (turn.c). Public calls, and the callbacks of the directory and the
 * transport, only change state and put work on a list, so they are safe in any context. */
#ifndef LIB_SYSTEM_SYSTEM_H
#define LIB_SYSTEM_SYSTEM_H

#include "base/list.h"
#include "base/table.h"
#include "lib/cluster.h"
#include "lib/mail/letters.h"
#include "lib/system/alarm.h"
#include "lib/system/slots.h"
#include "lib/system/threads.h"

enum {
    DEFAULT_TIMEOUT_MS = 5000
};

/* For what must be done even though memory ran out. */
#define MEMORY_RETRY_DELAY (10 * MILLISECOND)

/* A system goes through these in order; covey_destroy() skips to STAGE_CLOSING. */
enum stage {
    STAGE_SERVING,
    STAGE_LEAVING,   /* the directory drains this node and halts its named actors */
    STAGE_QUIESCING, /* the other actors handle the mail that they have */
    STAGE_STOPPING,  /* they stop */
    STAGE_FLUSHING,  /* the last mail goes out, and the links part */
    STAGE_CLOSING,   /* whatever is left ends without waiting */
    STAGE_CLOSED
};

struct counters {
    uint64_t handled;
    uint64_t sent_remote;
    uint64_t received_remote;
    uint64_t refused;
    uint64_t dead_letters;
    uint64_t started;
    uint64_t failures;
    uint64_t restarts;
    uint64_t timeouts;
    uint64_t slow_handlers;
    uint64_t broken_links;
    uint64_t dropped_events;
};

/* Everything about mail between nodes. */
struct post {
    struct slots routes;
    struct table routes_by_target;
    struct list due_routes;
    struct slots inlets;
    struct table inlets_by_channel;
    struct table inlets_by_target;
    struct list due_inlets;
    struct list couriers;
    struct table couriers_by_system;
    struct list due_couriers;
    uint64_t courier_serial;
    struct alarm sweep;
    uint64_t credits;  /* received; each shows that mail has been handled */
    uint32_t resolves; /* that routes have in flight */
    bool view_changed;
};

struct covey_system {
    uint64_t id;
    enum stage stage;
    bool turn_is_coming;

    /* The turn in progress. */
    covey_actor *current;      /* whose code is running, or NULL */
    covey_ref sender;          /* its handle, or nobody */
    const covey_message *mail; /* what it is handling, or NULL */
    covey_ref reply;           /* that the message is still owed, or nobody */
    bool reply_deferred;
    uint32_t budget; /* callbacks that the turn may still run */
    uint64_t clock;  /* coarse, as of the end of the last callback */
    uint64_t turn_ends;
    size_t first_chore;

    struct slots actors;
    struct table names;
    struct list runnable;
    struct list lapsed; /* runnable but for a lease */
    struct chunk_pool chunks;
    struct counters counters;
    struct post post;

    struct alarms alarms;
    struct slots calls;
    struct list due_calls; /* that have ended, and belong to no actor */
    struct list spare_calls;
    uint32_t spare_call_count;
    struct slots timers;
    struct slots watches;
    struct table watches_by_pair;
    struct list listeners;
    struct list events;
    size_t event_bytes;
    struct table classes;
    const covey_class *last_class; /* spawns tend to come in runs */
    struct table spawns;           /* errands, by the name that they claim */
    uint32_t jobs;
    uint64_t last_token; /* without a cluster */
    struct alarm trim;
    struct inbox inbox;

    struct heap heap;
    struct io *io;
    struct cluster *cluster;     /* NULL without one, and once it has closed */
    struct directory *directory; /* likewise */
    struct cluster *closed_cluster;
    covey_logger logger;
    covey_limits limits;
    covey_passivation passivation;
    uint64_t lease; /* the measure of every wait that should scale with the network */
    bool no_relocation;

    unsigned depth; /* calls on the stack that must return before the system is freed */
    bool destroyed;
    bool cut_short; /* before a shutdown had finished */
    uint64_t stage_deadline;
    uint64_t stage_progress;
    uint64_t flush_limit;
    covey_callback *shutdown_done;
    void *shutdown_context;

    struct error error;
    struct error failure; /* from covey_fail() */
};

/* Makes sure that a turn follows. */
static inline void system_wake(covey_system *system)
{
    if (!system->turn_is_coming) {
        system->turn_is_coming = true;
        io_request_turn(system->io);
    }
}

static inline void system_set_alarm(covey_system *system, struct alarm *alarm, uint64_t deadline,
                                    alarm_ring *ring)
{
    alarm_set(&system->alarms, alarm, deadline, ring);
    system_wake(system);
}

static inline uint32_t or_default(uint32_t value, uint32_t fallback)
{
    return value != 0 ? value : fallback;
}

/* When a timeout that starts now ends. 0 means the default. */
uint64_t system_deadline(covey_system *system, uint32_t timeout_ms);

/* Each records a common cause and returns its status. */
static inline covey_status system_no_memory(covey_system *system)
{
    (void)fail(&system->error, COVEY_NO_MEMORY, "out of memory");
    return COVEY_NO_MEMORY;
}

covey_status system_shutting_down(covey_system *system);
covey_status system_not_clustered(covey_system *system);

/* Allocates `size` bytes and gives them an id. `limit` names the table's limit for the error. */
covey_status system_new_item(covey_system *system, struct slots *slots, const char *limit,
                             size_t size, void **item, uint64_t *id);
covey_status system_slots_error(covey_system *system, covey_status status,
                                const struct slots *slots, const char *limit);

/* Brackets a public call that runs user code. The system may be gone after system_leave(). */
void system_enter(covey_system *system);
void system_leave(covey_system *system);

/* The io's last callback. */
void system_closed(void *context);

/* turn.c */
uint64_t system_turn(void *context);

/* Runs callbacks and actors until none is due or the budget is spent. */
void system_work(covey_system *system);
bool system_has_work(const covey_system *system);

/* Accounts for the user code that has just returned. */
void system_note_delay(covey_system *system, uint64_t now);

static inline void system_spend(covey_system *system)
{
    const uint64_t now = io_now_coarse(system->io);
    if (now != system->clock)
        system_note_delay(system, now);
    if (system->budget != 0)
        system->budget--;
}

/* shutdown.c: moves on through the stages as far as it can. Returns when to call it next. */
uint64_t shutdown_advance(covey_system *system);
void shutdown_close(covey_system *system);

#endif
