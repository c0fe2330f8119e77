/* An actor: a mailbox, and a succession of instances that handle it.
 *
 *   actor.c      creating actors, and what they may ask about themselves
 *   class.c      the registry of classes
 *   dispatch.c   the run queue and the handling of mail
 *   lifecycle.c  starting and stopping instances */
#ifndef LIB_ACTORS_ACTOR_H
#define LIB_ACTORS_ACTOR_H

#include "lib/system/system.h"

struct named;

/* An instance goes through these in order, skipping those that do not apply. */
enum phase {
    PHASE_DORMANT, /* no instance: in a back-off, or waiting for the directory to build one */
    PHASE_NEW,     /* pre_start is due */
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_SETTLING, /* a gentle stop gives the calls in flight a moment to end */
    PHASE_HANDING_OVER,
    PHASE_ORPHANING, /* the children stop first */
    PHASE_STOPPING
};

/* What most actors never need. It is allocated on first use. */
struct extras {
    covey_actor *actor;
    covey_actor *parent;
    struct list sibling;
    struct list children;
    struct list open_calls;
    struct list due_calls;
    struct list writers;  /* calls that wait for room in the mailbox */
    struct list stoppers; /* calls that wait for the actor's end */
    struct list timers;
    struct list watching;
    struct list watchers;
    struct alarm alarm; /* for the back-off, idleness or a stop's grace, as the phase has it */
    int32_t unsettled;  /* asks, requests and saves */
    int32_t requests;
    uint32_t max_requests;
    covey_passivation passivation; /* 0 is off */
    uint32_t handled;              /* by this instance, if passivation counts */
    uint64_t last_active;
    covey_supervisor supervisor;
    uint32_t restarts; /* since window_start */
    uint64_t window_start;
    char *failure; /* the cause of the actor's `outcome`, or NULL */
};

struct covey_actor {
    struct list link; /* in the system's runnable or lapsed actors */
    covey_system *system;
    const covey_class *class;
    uint64_t id;
    struct named *named; /* its own name, or that of the ancestor whose lease it shares */
    struct extras *extras;
    struct letters mailbox;
    covey_mailbox limit; /* on mail from this node; each other node has a window instead */
    size_t remote_bytes;
    uint32_t remote_length;
    int32_t holds; /* calls that keep other mail waiting */
    uint32_t args_tag;
    uint32_t args_size;
    uint8_t phase;
    uint8_t reentrancy;
    uint8_t stop_reason;
    uint8_t outcome;  /* of the latest hook */
    bool attention;   /* lifecycle_advance() must run before any more mail */
    bool congested;   /* a sender was refused, and the mailbox has not drained since */
    bool has_name;    /* `named` is its own */
    bool stopping;    /* for `stop_reason` */
    bool finished;    /* the latest hook is not waiting for covey_finish() */
    bool constructed; /* pre_start succeeded, so post_stop is owed */
    bool restarted;   /* by its supervisor, at least once */
    bool start_failed;
    bool lapsed;         /* which list `link` is in */
    bool escalated;      /* a child has failed it */
    bool suspended;      /* as its hooks were last told */
    bool cancelling;     /* its calls are being cancelled, so it may make no more */
    max_align_t state[]; /* then the arguments */
};

/* ---- actor.c ---- */

/* The actor is dormant. Only props' arguments, reentrancy, passivation, mailbox and supervisor are
 * read. Errors: LIMIT_REACHED, NO_MEMORY. */
covey_status actor_create(covey_system *system, const covey_class *class, const covey_props *props,
                          covey_actor **created);

/* Its mailbox and its lists must be empty. */
void actor_free(covey_actor *actor);

/* NULL if memory ran out. */
struct extras *actor_extras(covey_actor *actor);

covey_payload actor_args(const covey_actor *actor);

static inline covey_actor *actor_parent(const covey_actor *actor)
{
    return actor->extras == NULL ? NULL : actor->extras->parent;
}

static inline covey_actor *actor_of_alarm(struct alarm *alarm)
{
    return CONTAINER_OF(alarm, struct extras, alarm)->actor;
}

struct actor_label {
    char text[2 * COVEY_NAME_MAX + 32];
};

/* How the log refers to it. */
struct actor_label actor_label(const covey_actor *actor);

/* `cause` may be NULL. */
void actor_emit(const covey_actor *actor, covey_event_kind kind, covey_status reason,
                const char *cause);

/* ---- class.c ---- */

const covey_class *class_find(const covey_system *system, struct bytes name);
void classes_free(covey_system *system);

/* `what` says whose name it is. */
covey_status check_name(covey_system *system, const char *what, const char *text,
                        struct bytes *name);

covey_status check_supervisor(covey_system *system, const covey_supervisor *supervisor);

/* ---- dispatch.c ---- */

static inline void actor_schedule(covey_actor *actor)
{
    if (list_is_empty(&actor->link)) {
        list_append(&actor->system->runnable, &actor->link);
        system_wake(actor->system);
    }
}

/* Schedules it for lifecycle_advance(), even if it lacks a lease. */
void actor_alert(covey_actor *actor);

/* Whether its code may start now. If only its lease stands in the way, it is scheduled when that is
 * renewed. */
bool actor_may_serve(covey_actor *actor);

void actors_run(covey_system *system);
void actors_recheck_leases(covey_system *system);

/* ---- lifecycle.c ---- */

/* Gives a dormant actor a new instance. */
void actor_start(covey_actor *actor);

/* Has a dormant actor act as if its pre_start had failed. */
void actor_fail_start(covey_actor *actor, covey_status status);

/* Of several reasons, the most final holds. */
void actor_stop(covey_actor *actor, covey_stop_reason reason);

/* Takes the current actor as far as it can go. True if it is running; if not, it may be gone. */
bool lifecycle_advance(covey_actor *actor);

#endif
