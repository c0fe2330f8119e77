/* The cluster's namespace as one node sees it: membership, unique names, placement, relocation.
 *
 * It does no I/O and reads no clock. Packets and time come in; packets, and orders to build or halt
 * actors, go out through callbacks. Callbacks run only inside directory_step() and
 * directory_receive(). They must not run user code, but may make any other call of this header.
 * After any call that changes something, the host owes a directory_step() before it sleeps. */
#ifndef LIB_NAMES_DIRECTORY_H
#define LIB_NAMES_DIRECTORY_H

#include <covey.h>

#include "base/address.h"
#include "crdt/name.h"
#include "gossip/tenure.h"
#include "lib/error.h"

struct directory;

/* All that a node needs to build an actor. */
struct recipe {
    struct bytes class_name;
    struct bytes role; /* empty for any member */
    uint32_t args_tag;
    struct bytes args; /* not aligned */
    covey_reentrancy reentrancy;
    uint32_t max_requests;
    covey_passivation passivation;
    bool singleton;
    bool relocatable;
};

/* Valid only during the `build` callback. */
struct build_order {
    struct name_id id;
    struct bytes name;
    struct recipe recipe;
    struct bytes checkpoint; /* empty if none was saved */
    uint64_t token;
    void *call_context; /* of the directory_spawn() call, if it was made here and is still open */
};

/* The side that runs actors. A tenure (gossip/tenure.h) is this node's hold on one name. */
struct directory_actors {
    bool (*has_class)(void *context, struct bytes class_name);

    /* Start an instance, then call tenure_built() or tenure_build_failed(). After a restart or a
     * teardown it comes again for the same tenure, with a higher token. */
    void (*build)(void *context, struct tenure *tenure, const struct build_order *order);

    /* Stop the instance, even one that is still starting; call tenure_halted() after post_stop. */
    void (*halt)(void *context, struct tenure *tenure, enum halt_reason reason);

    /* An ordinary actor's lease ran out, or came back. */
    void (*suspend)(void *context, struct tenure *tenure);
    void (*resume)(void *context, struct tenure *tenure);

    /* A quorum has every checkpoint up to `serial`. The rest fail when the instance halts. */
    void (*saved)(void *context, struct tenure *tenure, uint64_t serial);

    /* A tenure that had a `build`, even a failed one, has no instance and gets none again. It must
     * not be used after this. */
    void (*ended)(void *context, struct tenure *tenure);

    /* directory_locate() may now answer differently for this name. */
    void (*name_changed)(void *context, struct name_id id);

    /* Members, readiness or the quorum changed: any name or system may be located differently. */
    void (*view_changed)(void *context);

    void (*event)(void *context, const covey_event *event);
    void *context;
};

/* The side that reaches the network and the disk. */
struct directory_world {
    void (*send)(void *context, const struct address *to, struct bytes packet);

    /* Write the state file, then call directory_stored(). One at a time. */
    void (*store)(void *context, struct bytes contents);
    void *context;
};

/* Every field is filled in: defaults are the caller's business. */
struct directory_options {
    const struct heap *heap; /* outlives the directory */
    struct directory_actors actors;
    struct directory_world world;
    uint64_t system; /* random, within SYSTEM_ID_MASK, not 0 */
    uint64_t random_seed;
    uint64_t now;
    uint64_t wall_clock_us;
    struct address address;
    const struct bytes *stored; /* the state file, or NULL if there is none */
    const char *roles;          /* valid, separated by single commas, or "" */
    covey_duty duty;
    uint32_t lease_ms;
    uint32_t minimum_members;
    uint32_t max_members;
    uint32_t max_names;
    uint32_t max_calls;
    uint32_t chunk_bytes; /* how much bulk data to put in one packet */
    bool diskless;
    bool keep_serving;
};

/* The bits of a system's id. It leaves the top bit and the low 16 clear. */
#define SYSTEM_ID_MASK UINT64_C(0x7fffffffffff0000)

/* Errors: NO_MEMORY; IO_ERROR for a damaged state file; INVALID_ARGUMENT if the file contradicts
 * the options. */
covey_status directory_open(const struct directory_options *options, struct directory **directory,
                            struct error *error);

/* Open calls end with SHUTTING_DOWN. Tenures are freed with no callback. */
void directory_close(struct directory *directory);

/* A node with no state file founds or joins nothing until this is first called, which must wait
 * until every seed has resolved. Call it again whenever the addresses change. With `complete`
 * false, the addresses are contacted but no cluster is founded from them. */
void directory_set_seeds(struct directory *directory, const struct address *seeds, size_t count,
                         bool complete);

/* Whether the node lacks contact, so that its seeds are worth looking up again. */
bool directory_wants_seeds(const struct directory *directory);

/* False if the packet is malformed. */
bool directory_receive(struct directory *directory, uint64_t now, const struct address *from,
                       struct bytes packet);

/* After a failure the store is tried again later. */
void directory_stored(struct directory *directory, bool succeeded);

/* Does what is due, and returns when to call it next. Cheap when nothing is. */
uint64_t directory_step(struct directory *directory, uint64_t now);

/* ---- Calls ---- */

/* `node` is the owner's address or NULL; `message` is "" on success. */
typedef void directory_done(void *context, covey_status status, const char *message,
                            const struct address *node);

struct directory_call {
    uint64_t deadline;
    directory_done *done; /* runs once if the call returns COVEY_OK */
    void *context;
};

/* The caller has checked the name, the sizes and its own classes. A singleton ignores `strategy`,
 * and waits out NOT_READY and NO_QUORUM. */
covey_status directory_spawn(struct directory *directory, struct bytes name,
                             const struct recipe *recipe, covey_strategy strategy,
                             const struct directory_call *call, struct error *error);

/* With `fresh`, asks a quorum even if the replica has the name. */
covey_status directory_resolve(struct directory *directory, struct name_id id, bool fresh,
                               const struct directory_call *call, struct error *error);

covey_status directory_stop(struct directory *directory, struct name_id id,
                            const struct directory_call *call, struct error *error);

covey_status directory_down(struct directory *directory, const struct address *address,
                            const struct directory_call *call, struct error *error);

/* Drains, vacates the seat, halts every tenure with HALT_LEAVING and tells the cluster. Once
 * directory_has_left(), names can still be located, so that mail can be passed on. */
void directory_leave(struct directory *directory);
bool directory_has_left(const struct directory *directory);

/* ---- Looking things up, without waiting ---- */

/* COVEY_OK, COVEY_NOT_READY or COVEY_NO_QUORUM, as of the last step. */
covey_status directory_readiness(const struct directory *directory);

enum whereabouts {
    NAME_UNKNOWN,   /* free, as far as the replica knows */
    NAME_MOVING,    /* taken, but waiting for an owner */
    NAME_HERE,      /* this node's, though perhaps not built yet */
    NAME_ELSEWHERE, /* the owner too may still be building it */
};

struct location {
    enum whereabouts whereabouts;
    struct bytes name; /* until the next step or packet; empty if unknown */
    uint64_t token;
    uint64_t system;
    struct address address;
    bool in_doubt; /* the owner is suspected or thought dead: better to hold mail back */
};

struct location directory_locate(const struct directory *directory, struct name_id id);

/* The quick form of directory_locate(): whether the answer would be other than NAME_UNKNOWN. */
bool directory_is_taken(const struct directory *directory, struct name_id id);

enum presence {
    SYSTEM_UNKNOWN, /* not heard of yet, or lost long ago */
    SYSTEM_PRESENT,
    SYSTEM_LOST /* dead, evicted or left; unless it restarted, it may be present again later */
};

/* Linear in the number of members. Sets `address` unless the system is unknown. */
enum presence directory_find_system(const struct directory *directory, uint64_t system,
                                    struct address *address);

/* ---- Reports, as in covey.h ---- */

void directory_health(const struct directory *directory, covey_health *health);
covey_status directory_each_member(const struct directory *directory,
                                   void (*visit)(const covey_member_info *, void *), void *context);
void directory_each_actor(const struct directory *directory, uint64_t *cursor,
                          void (*visit)(const covey_actor_info *, void *), void *context);
void directory_each_metric(const struct directory *directory,
                           void (*visit)(const covey_metric *, void *), void *context);

#endif
