/* Covey: named actors across a cluster of devices, with no server and no leader.
 *
 * These rules hold for every call unless its comment says otherwise.
 *
 * Threads    A system belongs to the thread that runs its loop. Other threads may use only the
 *            calls under "Other threads" and those that take no system or actor.
 * Callbacks  Any call may be made from any callback. A callback never runs inside the call that
 *            registered it. Pointers handed to a callback are valid until it returns.
 * Actors     A call made by an actor belongs to it: the callback runs on the actor's turn, and if
 *            the instance stops first it gets CANCELLED, before post_stop. The exceptions are
 *            covey_shutdown(), and covey_stop() of the caller itself or of an ancestor.
 * Failures   A failure is reported once. If a call returns an error, nothing changed, its callback
 *            will not run, and covey_last_error() names the cause. If it returns COVEY_OK, its
 *            callback runs exactly once. A callback may be NULL; a failure is then logged.
 * Memory     Arguments are copied. A NULL covey_payload pointer is an empty payload with tag 0.
 * Options    A field left zero, or a NULL options pointer, means the safe default.
 */
#ifndef COVEY_H
#define COVEY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define COVEY_VERSION "0.1.0"

enum {
    COVEY_NAME_MAX = 255,             /* bytes in the name of an actor, a class or a cluster */
    COVEY_ARGS_MAX = 64 * 1024,       /* bytes of constructor arguments */
    COVEY_CHECKPOINT_MAX = 64 * 1024, /* bytes in a checkpoint */
    COVEY_ROLES_MAX = 8,              /* roles of one node */
    COVEY_ROLE_MAX = 63,              /* bytes in a role */
    COVEY_SEEDS_MAX = 31,             /* addresses that the seeds resolve to */
    COVEY_KEYS_MAX = 4,               /* keys in a keyring */
    COVEY_WITNESSES_MAX = 40,         /* seats in a health report */
    COVEY_KEY_TEXT_SIZE = 45,         /* a key in base64, with its NUL */
    COVEY_ADDRESS_TEXT_SIZE = 72,     /* "host:port" or "[host%zone]:port", with its NUL */
    COVEY_ERROR_TEXT_SIZE = 512,      /* an error message, with its NUL */
    COVEY_REF_PACKED_SIZE = 16
};

/* As a timeout: wait for as long as it takes. */
#define COVEY_FOREVER UINT32_MAX

typedef struct covey_system covey_system;
typedef struct covey_actor covey_actor;
struct uv_loop_s;

/* ---- Results ------------------------------------------------------------------------------ */

/* The numbers cross the wire and never change. */
typedef enum covey_status {
    COVEY_OK = 0,
    COVEY_LATER = 1,  /* from pre_start, hand_over or post_stop: covey_finish() will follow */
    COVEY_FAILED = 2, /* user code failed; see covey_fail() */
    COVEY_INVALID_ARGUMENT = 3,
    COVEY_INVALID_NAME = 4,
    COVEY_TOO_LARGE = 5,
    COVEY_NO_MEMORY = 6,
    COVEY_LIMIT_REACHED = 7, /* a table is full; the message names the limit */
    COVEY_ALREADY_EXISTS = 8,
    COVEY_NOT_FOUND = 9,
    COVEY_NOT_REGISTERED = 10,
    COVEY_NOT_READY = 11, /* this node is still joining */
    COVEY_NO_QUORUM = 12, /* this node cannot reach a majority of the witnesses */
    COVEY_NO_CANDIDATE = 13,
    COVEY_CLUSTERING_DISABLED = 14,
    COVEY_TIMEOUT = 15,
    COVEY_CANCELLED = 16,
    COVEY_MAILBOX_FULL = 17, /* try again after covey_when_writable() */
    COVEY_UNREACHABLE = 18,  /* the link broke; the message may or may not have been handled */
    COVEY_NOT_REENTRANT = 19,
    COVEY_SHUTTING_DOWN = 20,
    COVEY_REFUSED = 21, /* not allowed in this state; the message says why */
    COVEY_IO_ERROR = 22
} covey_status;

/* The stable name of a status, such as "already_exists". */
const char *covey_status_name(covey_status status);

/* The cause of the latest error returned by a call on this system's own thread. */
const char *covey_last_error(const covey_system *system);

/* The version of the library in use, to compare with COVEY_VERSION. */
const char *covey_version(void);

/* ---- Handles and messages ----------------------------------------------------------------- */

/* A handle is a plain value: copy it, keep it, never free it. It is valid on every node of the
 * cluster. A routed handle follows a name from owner to owner. An instance handle means one local
 * actor; once that has stopped, using the handle gives COVEY_NOT_FOUND. All zero means nobody. */
typedef struct covey_ref {
    uint64_t opaque[2];
} covey_ref;

bool covey_ref_equal(covey_ref a, covey_ref b);
bool covey_ref_is_nobody(covey_ref ref);

/* A handle as bytes that any architecture can unpack, for use inside a message. */
void covey_ref_pack(covey_ref ref, uint8_t packed[COVEY_REF_PACKED_SIZE]);
covey_ref covey_ref_unpack(const uint8_t packed[COVEY_REF_PACKED_SIZE]);

/* Bytes with a type tag of the application's choice. Data from Covey is aligned to 8 bytes. */
typedef struct covey_payload {
    uint32_t tag;
    const void *data;
    size_t size;
} covey_payload;

/* Tags from COVEY_TAG_RESERVED up are Covey's own, and refused when sending. */
#define COVEY_TAG_RESERVED 0xffffff00U

/* A watched actor has ended; `sender` is the watched handle. */
#define COVEY_TAG_TERMINATED 0xffffff01U

/* Piped work has failed; the data is its message. */
#define COVEY_TAG_PIPE_FAILED 0xffffff02U

typedef struct covey_message {
    uint32_t tag;
    const void *data;
    size_t size;
    covey_ref sender; /* nobody if it was sent from outside any actor */
    bool wants_reply;
} covey_message;

/* How an asynchronous call ended. */
typedef struct covey_result {
    covey_status status;
    const char *message; /* the cause of a failure, otherwise "" */
    covey_payload reply; /* of an ask or a request */
    covey_ref ref;       /* of a spawn or a resolve */
    const char *node;    /* of a spawn or a resolve: the owner's address, or "" */
} covey_result;

typedef void covey_callback(covey_system *system, const covey_result *result, void *context);

/* ---- Classes ------------------------------------------------------------------------------ */

/* What follows when `receive` fails. */
typedef enum covey_directive {
    COVEY_RESTART, /* a new instance, after a back-off; the mailbox is kept */
    COVEY_RESUME,  /* go on with the next message */
    COVEY_STOP,
    COVEY_ESCALATE /* stop, and fail the parent */
} covey_directive;

typedef struct covey_supervisor {
    covey_directive directive;
    uint32_t max_restarts;   /* within window_ms, then it stops; a singleton keeps trying. 10 */
    uint32_t window_ms;      /* 60,000 */
    uint32_t min_backoff_ms; /* 10, doubling with each restart */
    uint32_t max_backoff_ms; /* 5,000 */
} covey_supervisor;

/* These bound the mail from this node. Each other node may have up to max_bytes, but no more than
 * limits.route_bytes, unhandled besides. */
typedef struct covey_mailbox {
    uint32_t max_messages; /* default: covey_limits.mailbox.max_messages */
    uint32_t max_bytes;    /* default: covey_limits.mailbox.max_bytes */
} covey_mailbox;

typedef enum covey_stop_reason {
    COVEY_STOP_REQUESTED,
    COVEY_STOP_FAILED,
    COVEY_STOP_RESTARTING,
    COVEY_STOP_PASSIVATED,
    COVEY_STOP_PARENT,
    COVEY_STOP_SHUTDOWN,   /* this node is leaving; a relocatable actor starts elsewhere */
    COVEY_STOP_RELEASED,   /* by covey_release() */
    COVEY_STOP_LEASE_LOST, /* cut off from the majority; let go of outside resources now */
    COVEY_STOP_CONFLICT    /* another instance of the name won when two clusters met */
} covey_stop_reason;

typedef struct covey_start {
    covey_payload args;
    const void *checkpoint; /* the latest that a predecessor saved, or NULL */
    size_t checkpoint_size;
} covey_start;

/* Only `name` and `receive` are required. A hook fails by returning an error, best through
 * covey_fail(). That includes passing on what a call returned: after `return covey_tell(...)`, a
 * full mailbox means a restart. post_stop runs once for each instance whose pre_start succeeded. */
typedef struct covey_class {
    const char *name;
    size_t state_size; /* bytes behind covey_state(), zeroed for each instance */
    void *context;     /* behind covey_class_context() */

    covey_status (*pre_start)(covey_actor *self, const covey_start *start);
    covey_status (*receive)(covey_actor *self, const covey_message *message);
    covey_status (*post_stop)(covey_actor *self, covey_stop_reason reason);

    /* A named actor that loses its lease keeps its state and mail, and handles nothing until it
     * resumes. A singleton is stopped instead. */
    void (*suspend)(covey_actor *self);
    void (*resume)(covey_actor *self);

    /* The last chance to covey_save(), after the last message, when the node leaves gracefully. */
    covey_status (*hand_over)(covey_actor *self);

    covey_mailbox mailbox;
    covey_supervisor supervisor;
} covey_class;

/* Register a class on every node that may run it: at any time, but best before the loop first
 * runs, because an actor can be sent here as soon as the node has joined.
 * Errors: INVALID_NAME, INVALID_ARGUMENT, ALREADY_EXISTS. */
covey_status covey_register(covey_system *system, const covey_class *actor_class);

/* ---- The system --------------------------------------------------------------------------- */

/* `resize` behaves as realloc, and as free when `size` is 0. It must be thread-safe if other
 * threads use the system. */
typedef struct covey_allocator {
    void *(*resize)(void *context, void *block, size_t size);
    void *context;
} covey_allocator;

typedef enum covey_log_level {
    COVEY_LOG_DEBUG,
    COVEY_LOG_INFO,
    COVEY_LOG_WARNING,
    COVEY_LOG_ERROR
} covey_log_level;

typedef struct covey_logger {
    void (*write)(void *context, covey_log_level level, const char *line);
    void *context;
} covey_logger;

/* Stop an actor, and free its name, when either bound is reached. COVEY_FOREVER turns off a bound
 * that the system's default sets. */
typedef struct covey_passivation {
    uint32_t idle_ms;
    uint32_t after_messages;
} covey_passivation;

/* Give every node of a cluster the same members, names and message_bytes. */
typedef struct covey_limits {
    uint32_t actors;        /* on this node: 16,777,216 */
    uint32_t members;       /* 2,048 */
    uint32_t names;         /* in the cluster: 2,097,152 */
    uint32_t calls;         /* asks, spawns and the like in flight, and piped jobs: 1,048,576 */
    uint32_t message_bytes; /* 8 MiB */
    uint32_t link_bytes;    /* waiting to be sent on one link: 4 MiB, or one message */
    uint32_t route_bytes;   /* waiting for one remote or moving actor: 4 MiB, or one message */
    uint32_t route_wait_ms; /* how long such mail waits for a running instance: 30,000 */
    covey_mailbox mailbox;  /* 1,048,576 messages and 64 MiB */
} covey_limits;

typedef enum covey_duty {
    COVEY_DUTY_FULL,         /* hosts actors and may be a witness */
    COVEY_DUTY_WITNESS_ONLY, /* hosts no named actor: the third box beside two devices */
    COVEY_DUTY_NEVER_WITNESS /* a device that sleeps */
} covey_duty;

/* A lease for links that are slow or paid by the byte. Every protocol timer scales with it. */
#define COVEY_SLOW_LINK_LEASE_MS 20000U

/* Fills `seeds` with up to `capacity` "host:port" strings and returns how many. It is called on
 * the loop, at the start and whenever the node lacks contact, and must not block. The strings must
 * last until the next call. */
typedef size_t covey_seed_source(void *context, const char **seeds, size_t capacity);

typedef struct covey_cluster_options {
    const char *name; /* "covey" */

    /* One of these is required. Both hold keys from covey_keygen(), one a line. The first key
     * seals, and any opens. A file that others can read is refused. */
    const char *key_file;
    const char *keys;

    const char *bind;      /* required: "host:port", for UDP and TCP; port 0 picks a free one */
    const char *advertise; /* what peers dial; required if `bind` is a wildcard */

    /* Addresses or DNS names with ports, separated by commas. It may include this node. */
    const char *seeds;
    covey_seed_source *seed_source;
    void *seed_context;

    /* One of these is required. With `diskless`, `seeds` must list every founder. */
    const char *state_dir;
    bool diskless;

    const char *roles; /* separated by commas; each follows the rule for names */
    covey_duty duty;
    uint32_t lease_ms;              /* 2,000. Fixed at founding; joiners adopt the cluster's */
    uint32_t minimum_member_quorum; /* serve no name while fewer members are in touch */
    bool no_relocation;             /* named actors die with their node unless they ask to move */
    bool keep_serving;              /* prefer two instances to none; the same on every node */
} covey_cluster_options;

typedef struct covey_options {
    struct uv_loop_s *loop;               /* the host's libuv loop; NULL makes a private one */
    const covey_cluster_options *cluster; /* NULL for a single node that opens no socket */
    covey_allocator allocator;
    covey_logger logger;
    covey_limits limits;
    covey_passivation passivation; /* for actors that set none */
    uint32_t busy_poll_us;         /* spin this long after traffic: a core for lower latency */
} covey_options;

/* On failure, writes the cause to `error` unless that is NULL, and leaves nothing to destroy.
 * On the host's loop, run the loop once more to let handles close. */
covey_status covey_create(const covey_options *options, covey_system **system,
                          char error[COVEY_ERROR_TEXT_SIZE]);

/* Runs the loop, private or not, until the system has shut down. Not from a callback:
 * COVEY_REFUSED. */
covey_status covey_run(covey_system *system);

/* For a host with another event loop: call covey_poll() whenever covey_poll_fd() is readable or
 * covey_poll_timeout_ms() has passed (-1 means no timeout). Ask for the timeout again before each
 * wait. covey_poll() never blocks, and returns false once the system has shut down. */
int covey_poll_fd(const covey_system *system);
int covey_poll_timeout_ms(covey_system *system);
bool covey_poll(covey_system *system);

/* Leaves the cluster gracefully, stops every actor and closes every handle; then `done` runs.
 * Relocatable actors and their mail move to other members. A second call: SHUTTING_DOWN; `done`
 * gets that if covey_destroy() cuts it short. */
covey_status covey_shutdown(covey_system *system, covey_callback *done, void *context);

/* Frees the system. If it has not shut down, its actors are stopped without waiting, its pending
 * calls end with SHUTTING_DOWN, and peers see a crash. From a callback, or on the host's loop, the
 * rest happens as the loop runs on. Other threads must be done with the system first. */
void covey_destroy(covey_system *system);

/* ---- Spawning and finding ----------------------------------------------------------------- */

typedef enum covey_reentrancy {
    COVEY_REENTRANCY_OFF,       /* covey_request() is refused */
    COVEY_REENTRANCY_ALLOW_ALL, /* other mail goes on while requests are in flight */
    COVEY_REENTRANCY_STASH      /* other mail waits for them */
} covey_reentrancy;

typedef enum covey_relocation {
    COVEY_RELOCATION_DEFAULT,
    COVEY_RELOCATABLE,
    COVEY_NOT_RELOCATABLE
} covey_relocation;

/* How to build an actor. */
typedef struct covey_props {
    const char *class_name;
    covey_payload args;

    /* These travel with the recipe, and survive relocation. */
    const char *role; /* only members with this role may host it */
    covey_relocation relocation;
    covey_reentrancy reentrancy;
    uint32_t max_requests; /* in flight at once; default: no cap of its own */
    covey_passivation passivation;

    /* These stay on this node, so covey_spawn_on() and covey_spawn_singleton() refuse them. */
    const covey_mailbox *mailbox;
    const covey_supervisor *supervisor;

    uint32_t timeout_ms; /* for the spawn itself: 5,000, or for a singleton no limit */
} covey_props;

typedef enum covey_strategy {
    COVEY_ROUND_ROBIN,
    COVEY_RANDOM,
    COVEY_LOCAL,
    COVEY_LEAST_LOAD
} covey_strategy;

/* A name is 1 to 255 bytes: a letter or digit, then letters, digits, '-', '_' or '.'.
 *
 * covey_spawn() claims the name across the cluster, then builds the actor here. Of callers racing
 * for a name one wins; the others get ALREADY_EXISTS and their constructors never run. `done` gets
 * a routed handle once pre_start has succeeded. After TIMEOUT, or NO_QUORUM or NOT_READY by
 * callback, the actor may exist. CANCELLED means that it ended before the spawn had returned, or
 * else that the calling actor did, in which case it may exist. Returns: INVALID_NAME,
 * NOT_REGISTERED, TOO_LARGE, NOT_READY, NO_QUORUM, LIMIT_REACHED. By callback: ALREADY_EXISTS,
 * NO_CANDIDATE, NO_QUORUM, TIMEOUT, or the error of pre_start. */
covey_status covey_spawn(covey_system *system, const char *name, const covey_props *props,
                         covey_callback *done, void *context);

/* The same on the member that `strategy` picks. Also: CLUSTERING_DISABLED. */
covey_status covey_spawn_on(covey_system *system, const char *name, const covey_props *props,
                            covey_strategy strategy, covey_callback *done, void *context);

/* Makes sure that one instance runs, on the oldest member that has the role. Call it on every node,
 * at any time: the first props win, and every caller gets a handle. It waits, up to
 * props->timeout_ms, for this node to join and have a quorum. ALREADY_EXISTS means that an
 * ordinary actor has the name. */
covey_status covey_spawn_singleton(covey_system *system, const char *name, const covey_props *props,
                                   covey_callback *done, void *context);

/* Starts an actor that has no name, never moves and needs no quorum. The handle works at once;
 * pre_start runs on the actor's first turn. `ref` may be NULL. */
covey_status covey_spawn_local(covey_system *system, const covey_props *props, covey_ref *ref);

/* A local actor that is suspended and stopped with its parent. */
covey_status covey_spawn_child(covey_actor *parent, const covey_props *props, covey_ref *ref);

/* The routed handle of a name, whether or not anything has that name yet. Nobody if the name is
 * invalid. */
covey_ref covey_named(const char *name);

/* Looks in this node's replica, which can lag. Errors: INVALID_NAME, NOT_READY, NOT_FOUND, and
 * NO_QUORUM in place of NOT_FOUND when the node is cut off. */
covey_status covey_actor_of(covey_system *system, const char *name, covey_ref *ref);

/* Finds every name whose spawn has returned on any node. By callback: NOT_FOUND, NO_QUORUM. */
covey_status covey_resolve(covey_system *system, const char *name, covey_callback *done,
                           void *context);

/* Stops an actor after its current message; mail still queued becomes dead letters. Once `done`
 * reports success the name is free and the actor never comes back. */
covey_status covey_stop(covey_system *system, covey_ref target, covey_callback *done,
                        void *context);

/* ---- Mail --------------------------------------------------------------------------------- */

/* Sends a message: at most once, and in order from one node to one target. Inside an actor's
 * callback that actor is the sender. Mail that is accepted but cannot be delivered becomes a dead
 * letter. In a cluster, mail for a name waits, up to limits.route_wait_ms, while the name is
 * moving, while this node is joining or has no quorum, and while a spawn of it from this node is in
 * flight. Errors: NOT_FOUND, MAILBOX_FULL, TOO_LARGE, INVALID_ARGUMENT, NO_MEMORY, SHUTTING_DOWN.
 */
covey_status covey_tell(covey_system *system, covey_ref target, uint32_t tag, const void *data,
                        size_t size);

/* Hands over `data` instead of copying it. On success Covey calls release(data) when done. */
covey_status covey_tell_owned(covey_system *system, covey_ref target, uint32_t tag, void *data,
                              size_t size, void (*release)(void *data));

/* After MAILBOX_FULL: calls back when `target` has room again, or cannot be reached at all. */
covey_status covey_when_writable(covey_system *system, covey_ref target, covey_callback *ready,
                                 void *context);

/* Sends a message and reports one reply or one error. The default timeout is 5,000 ms. An actor
 * that asks takes no other mail until `done` has run, on its own turn; if the actor stops first,
 * `done` gets CANCELLED before post_stop. */
covey_status covey_ask(covey_system *system, covey_ref target, uint32_t tag, const void *data,
                       size_t size, uint32_t timeout_ms, covey_callback *done, void *context);

/* Identifies a request or a timer. Never 0, and safe to use after it has ended. */
typedef uint64_t covey_id;

/* An ask that follows the actor's reentrancy mode and can be cancelled. `id` may be NULL.
 * Also: NOT_REENTRANT, and LIMIT_REACHED past props.max_requests. */
covey_status covey_request(covey_actor *self, covey_ref target, const covey_payload *message,
                           uint32_t timeout_ms, covey_callback *done, void *context, covey_id *id);

/* The request's callback gets CANCELLED. NOT_FOUND if it has already ended. */
covey_status covey_cancel_request(covey_actor *self, covey_id id);

/* Answers the current message. REFUSED if it wants no reply or already has one. If `receive`
 * fails, the asker gets its error; if it neither replies, defers nor forwards, the asker times out.
 */
covey_status covey_reply(covey_actor *self, uint32_t tag, const void *data, size_t size);

/* Takes over the current message's reply, to give it later. Telling the returned handle answers the
 * asker: the first message counts, and later ones are dead letters. It works on any node, and as
 * the target of covey_pipe_to(). Nobody if no reply is wanted. */
covey_ref covey_defer_reply(covey_actor *self);

/* Passes the current message on, with its sender and its pending reply. */
covey_status covey_forward(covey_actor *self, covey_ref target);

/* Blocking work for covey_pipe_to(). It runs on libuv's thread pool, and sets `output` through
 * covey_job_output(). If it fails, the output is taken as the error's text. */
typedef struct covey_job covey_job;
typedef covey_status covey_work(covey_job *job, const covey_payload *input);
covey_status covey_job_output(covey_job *job, uint32_t tag, const void *data, size_t size);

/* Records why the work fails: `return covey_job_fail(job, "no such file");`. */
covey_status covey_job_fail(covey_job *job, const char *message);

/* Runs `work` off the loop and tells `target` its output, or COVEY_TAG_PIPE_FAILED. A deferred
 * reply gets the failure as its error. Also: MAILBOX_FULL if the target is behind already. */
covey_status covey_pipe_to(covey_system *system, covey_ref target, covey_work *work,
                           const covey_payload *input);

/* Runs `work` off the loop, and gives `done` its output as the reply. Unlike mail, that reaches a
 * hook that has returned COVEY_LATER. Work that is CANCELLED still runs to its end. */
covey_status covey_offload(covey_system *system, covey_work *work, const covey_payload *input,
                           covey_callback *done, void *context);

/* ---- Inside an actor ---------------------------------------------------------------------- */

/* `self` is valid from pre_start until post_stop has finished. */
covey_system *covey_system_of(const covey_actor *self);
void *covey_state(covey_actor *self);
void *covey_class_context(const covey_actor *self);
covey_ref covey_self(const covey_actor *self);   /* routed if the actor has a name */
covey_ref covey_parent(const covey_actor *self); /* nobody unless it is a child */
const char *covey_name(const covey_actor *self); /* "" for a local actor */

/* The fencing token: higher than that of every earlier holder of the name. 0 for a local actor. */
uint64_t covey_token(const covey_actor *self);

/* The CLOCK_BOOTTIME nanosecond before which no other instance can start. It moves on as the lease
 * is renewed. UINT64_MAX where no lease applies. */
uint64_t covey_lease_end_ns(const covey_actor *self);

/* Records why a hook fails: `return covey_fail(self, "no such device");`. Returns COVEY_FAILED. */
covey_status covey_fail(covey_actor *self, const char *message);

/* Ends a hook that returned COVEY_LATER. Until then the actor takes no mail, but the callbacks of
 * its calls still run. Every such hook must be finished, even if the actor is told to stop
 * meanwhile and its calls are cancelled; only covey_destroy() does not wait, and after that `self`
 * is invalid. Timers and covey_pipe_to() are mail: for blocking work use covey_offload(). */
covey_status covey_finish(covey_actor *self, covey_status outcome);

/* One COVEY_TAG_TERMINATED message when the target's present instance stops or its node is lost;
 * at once if there is none. A supervisor's restart is not a stop. Watching twice is the same as
 * once. */
covey_status covey_watch(covey_actor *self, covey_ref target);
covey_status covey_unwatch(covey_actor *self, covey_ref target);

/* Sends `message` to the actor itself after `delay_ms`, then every `interval_ms` unless that is 0.
 * Missed ticks do not pile up. Timers end with the instance. `id` may be NULL. */
covey_status covey_timer_start(covey_actor *self, uint32_t delay_ms, uint32_t interval_ms,
                               const covey_payload *message, covey_id *id);
covey_status covey_timer_cancel(covey_actor *self, covey_id id);

/* Saves a checkpoint into a named actor's claim. Once `done` reports success, every successor's
 * pre_start gets this checkpoint or a later one.
 * Errors: TOO_LARGE, NO_QUORUM without a lease, REFUSED for a local actor. */
covey_status covey_save(covey_actor *self, const void *data, size_t size, covey_callback *done,
                        void *context);

/* Stops a relocatable actor here, and has the next member try it. REFUSED for any other actor. */
covey_status covey_release(covey_actor *self);

/* ---- Other threads ------------------------------------------------------------------------ */

/* covey_tell() from any thread. What fails after it has returned becomes a dead letter.
 * MAILBOX_FULL means that the loop or the target is behind. */
covey_status covey_thread_tell(covey_system *system, covey_ref target, uint32_t tag,
                               const void *data, size_t size);

typedef struct covey_reply_buffer {
    void *data; /* the caller's */
    size_t capacity;
    size_t size; /* of the reply, even when that is TOO_LARGE for the buffer */
    uint32_t tag;
} covey_reply_buffer;

/* Asks and blocks. On the thread that has been running the loop it would deadlock, so there it
 * gives REFUSED. */
covey_status covey_thread_ask(covey_system *system, covey_ref target, const covey_payload *message,
                              uint32_t timeout_ms, covey_reply_buffer *reply);

/* Runs `task` on the loop. */
covey_status covey_thread_run(covey_system *system, void (*task)(covey_system *, void *context),
                              void *context);

/* ---- Events ------------------------------------------------------------------------------- */

typedef enum covey_event_kind {
    COVEY_EVENT_READY, /* this node has joined and synced */
    COVEY_EVENT_NODE_JOINED,
    COVEY_EVENT_NODE_SUSPECT,
    COVEY_EVENT_NODE_LEFT,
    COVEY_EVENT_NODE_DEAD,
    COVEY_EVENT_COORDINATOR_CHANGED,
    COVEY_EVENT_WITNESSES_CHANGED,
    COVEY_EVENT_QUORUM_LOST,
    COVEY_EVENT_QUORUM_REGAINED,
    COVEY_EVENT_EVICTED,           /* the cluster gave this node up; it rejoins as the youngest */
    COVEY_EVENT_NAMES_MAY_BE_LOST, /* too many witnesses restarted together */
    COVEY_EVENT_RELOCATION_STARTED,
    COVEY_EVENT_RELOCATION_COMPLETED,
    COVEY_EVENT_RELOCATION_FAILED,
    COVEY_EVENT_NAME_CONFLICT,
    COVEY_EVENT_ACTOR_STARTED,
    COVEY_EVENT_ACTOR_STOPPED,
    COVEY_EVENT_ACTOR_RESTARTED,
    COVEY_EVENT_ACTOR_PASSIVATED,
    COVEY_EVENT_ACTOR_SUSPENDED,
    COVEY_EVENT_ACTOR_RESUMED,
    COVEY_EVENT_DEAD_LETTER,
    COVEY_EVENT_MAIL_MAY_BE_LOST /* a link broke with mail on it */
} covey_event_kind;

/* Strings are "" and numbers 0 where they do not apply. */
typedef struct covey_event {
    covey_event_kind kind;
    const char *node;
    const char *name;
    covey_ref ref;
    uint64_t token;
    covey_status reason;
    const char *message;
    covey_payload letter;
} covey_event;

typedef void covey_listener(covey_system *system, const covey_event *event, void *context);

/* The stable name of an event, such as "node_joined". */
const char *covey_event_name(covey_event_kind kind);

covey_status covey_subscribe(covey_system *system, covey_listener *listener, void *context);
covey_status covey_unsubscribe(covey_system *system, covey_listener *listener, void *context);

/* ---- Operating ---------------------------------------------------------------------------- */

void covey_keygen(char key[COVEY_KEY_TEXT_SIZE]);

/* Replaces the keyring of a running node: from `keys`, or if NULL from its key_file again. */
covey_status covey_set_keys(covey_system *system, const char *keys);

/* The operator's word that the node at `address` will never return: its seat is vacated without a
 * quorum. It takes one lease, and is REFUSED if the node answers. If the node is in fact running
 * behind a partition, names can run twice. */
covey_status covey_down(covey_system *system, const char *address, covey_callback *done,
                        void *context);

typedef enum covey_member_state {
    COVEY_MEMBER_JOINING,
    COVEY_MEMBER_READY,
    COVEY_MEMBER_SUSPECT,
    COVEY_MEMBER_DRAINING,
    COVEY_MEMBER_LEFT,
    COVEY_MEMBER_DEAD
} covey_member_state;

const char *covey_member_state_name(covey_member_state state);

typedef struct covey_member_info {
    const char *address;
    covey_member_state state;
    const char *roles; /* separated by commas */
    uint32_t actors;
    bool witness;
    bool self;
} covey_member_info;

/* Visits the latest member at each address, oldest first. */
covey_status covey_each_member(covey_system *system,
                               void (*visit)(const covey_member_info *member, void *context),
                               void *context);

typedef struct covey_actor_info {
    const char *name;
    const char *class_name;
    const char *node; /* "" while it waits for a new owner */
    const char *role;
    uint64_t token;
    bool singleton;
    bool relocatable;
} covey_actor_info;

/* Visits some of the names in this node's replica, so that a long listing need not hold the loop.
 * Start with *cursor 0, and call again until it is 0 again. A name that exists throughout is
 * visited exactly once. */
covey_status covey_each_actor(covey_system *system, uint64_t *cursor,
                              void (*visit)(const covey_actor_info *actor, void *context),
                              void *context);

typedef struct covey_health {
    char address[COVEY_ADDRESS_TEXT_SIZE];
    char coordinator[COVEY_ADDRESS_TEXT_SIZE]; /* "" if there is none */
    bool ready;
    bool quorum; /* it may serve names */
    uint32_t lease_ms;
    uint32_t spare_failures; /* more witnesses that may fail, whichever they are */
    uint32_t witness_count;
    char witnesses[COVEY_WITNESSES_MAX][COVEY_ADDRESS_TEXT_SIZE];
    char problems[2048]; /* what is wrong and what to do, in plain words, one a line */
} covey_health;

covey_status covey_get_health(covey_system *system, covey_health *health);

typedef struct covey_metric {
    const char *name; /* as Prometheus spells it; a counter ends in "_total" */
    const char *help;
    bool is_counter;
    uint64_t value;
} covey_metric;

void covey_each_metric(covey_system *system,
                       void (*visit)(const covey_metric *metric, void *context), void *context);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
