/* One node of the protocol. It does no I/O and reads no clock: its host feeds it packets and the
 * time, and it asks for the next step by one deadline. docs/protocol.md explains the rules.
 *
 * The parts named below share this structure, and each writes only its own member of it. */
#ifndef GOSSIP_NODE_H
#define GOSSIP_NODE_H

#include "base/random.h"
#include "crdt/clock.h"
#include "crdt/registry.h"
#include "gossip/contacts.h"
#include "gossip/departure.h"
#include "gossip/era.h"
#include "gossip/eviction.h"
#include "gossip/founding.h"
#include "gossip/roles.h"
#include "gossip/rounds.h"
#include "gossip/rumours.h"
#include "gossip/seating.h"
#include "gossip/swim.h"
#include "gossip/sync.h"
#include "gossip/tenures.h"
#include "gossip/witness.h"

/* Callbacks run only inside node_step() and node_receive(). All but `step` and `section` may come
 * while a packet is being built or the registry changed, so they only take note. */
struct node_host {
    void (*send)(void *context, const struct address *to, struct bytes packet);
    void (*store)(void *context, struct bytes contents);

    /* The host's own part of each step, before the node sends what has changed. */
    void (*step)(void *context);
    void (*section)(void *context, const struct inbound *inbound, uint8_t kind,
                    struct reader *body);

    void (*member_changed)(void *context, struct member *member);
    void (*name_changed)(void *context, struct name_id id, const struct claim *head);

    /* As in lib/names/directory.h. `bid` is NULL for a rebuild. */
    void (*build)(void *context, struct tenure *tenure, const struct claim *claim, struct bid *bid);
    void (*halt)(void *context, struct tenure *tenure, enum halt_reason reason);
    void (*suspend)(void *context, struct tenure *tenure);
    void (*resume)(void *context, struct tenure *tenure);
    void (*saved)(void *context, struct tenure *tenure, uint64_t serial);
    void (*ended)(void *context, struct tenure *tenure);
    void *context;
};

enum {
    SPARE_CLAIMS = 256 /* so that a low limit on names still allows for some churn */
};

struct node_settings {
    struct charter charter; /* what this node would found */
    size_t minimum_members;
    size_t max_members;
    size_t max_names;
    size_t chunk_bytes;
    bool has_storage;
    bool may_witness;
    bool hosts;
};

struct node_setup {
    const struct heap *heap;
    struct node_host host;
    struct node_settings settings;
    struct address address;
    const char *roles;
    const struct state_file *stored; /* NULL if there is none */
    uint64_t id;
    uint64_t random_seed;
    uint64_t now;
    uint64_t wall_clock_us;
};

struct finding {
    struct address peer;
    uint64_t at; /* 0 if never */
};

/* What an operator may want to hear of. */
struct findings {
    struct finding other_founders; /* a peer that would found with another table */
    struct finding other_mode;     /* a peer that disagrees on keep_serving */
    uint64_t members_full_at;
    uint64_t doubtful_restarts; /* after which names may have been lost */
    uint64_t evictions;
    uint64_t replica_drops;
};

struct node {
    const struct heap *heap;
    struct node_host host;
    struct node_settings settings;
    struct address address;
    struct random random;
    struct hybrid_clock clock;
    uint64_t boot_ceiling;

    uint64_t now;
    uint64_t next_step;
    uint64_t woke_at;   /* the last step that came far too late */
    uint64_t next_tick; /* of retention */
    uint64_t rank_by;   /* when to stop waiting for another founder to go first */
    bool is_dirty;      /* something changed that the step has not acted on */

    /* The three CRDTs. */
    struct members members;
    struct registry registry;
    struct seat_table table;

    /* Derived from them. */
    struct member *self;
    struct summary summary;
    struct electorate electorate;
    uint64_t table_digest;
    uint64_t lease;
    uint64_t seat_members[SEATS_MAX]; /* the id last heard from at each seat */
    const struct member *coordinator;
    size_t live_count;
    seat_set seats_in_reach;
    bool has_enough_members;
    bool view_is_stale; /* the four above need working out again */
    uint64_t view_number;

    struct swim swim;
    struct rumours rumours;
    struct contacts contacts;
    struct storage storage;
    struct rounds rounds;
    struct eviction eviction;
    struct reads reads;
    struct sync sync;
    struct era era;
    struct seating seating;
    struct tenures tenures;
    struct departure departure;
    struct findings findings;
    uint64_t next_merge; /* with a cluster that was founded apart */

    struct writer packet;
    const struct member *packet_owner;
    struct writer own_packets;
    struct writer own_packets_spare;
    struct writer scratch;
};

/* False when memory runs out. Call node_free() either way. The node must not move. */
bool node_init(struct node *node, const struct node_setup *setup);

/* Bids, reads and dismissals must have been cancelled. */
void node_free(struct node *node);

/* Does what is due, and returns when to call it next. Call it after anything else changed. */
uint64_t node_step(struct node *node, uint64_t now);

/* False if the packet is malformed. */
bool node_receive(struct node *node, uint64_t now, const struct address *from, struct bytes packet);

/* ---- Time ---- */

static inline void node_wake_at(struct node *node, uint64_t time)
{
    node->next_step = min_u64(node->next_step, max_u64(time, node->now));
}

/* Whether `time` has come. If not, a step is asked for then. */
static inline bool node_is_due(struct node *node, uint64_t time)
{
    if (time > node->now)
        node_wake_at(node, time);
    return time <= node->now;
}

static inline uint64_t node_retry_interval(const struct node *node)
{
    return node->lease / 20;
}

/* How long after a round began its answers hold. */
static inline uint64_t node_lease_span(const struct node *node)
{
    return node->lease / 10 * 9;
}

/* Until when a round that began at `from` lets this node serve. */
static inline uint64_t node_serving_end(const struct node *node, uint64_t from)
{
    return node->table.charter.keep_serving ? NEVER : from + node->lease / 10 * 7;
}

static inline uint64_t node_oldest_valid_round(const struct node *node)
{
    return max_u64(node->now, node_lease_span(node)) - node_lease_span(node) + 1;
}

/* Reads a peer's clock from a section, and catches up with it. */
void node_observe_clock(struct node *node, struct reader *body);

/* ---- Quorums ---- */

static inline seat_set node_voting_seats(const struct node *node)
{
    return node->electorate.seated | node->electorate.changing;
}

static inline seat_set node_seats_of(const struct node *node, const struct member *member)
{
    return seats_at(&node->table, node_voting_seats(node), &member->address);
}

/* The seats from which any packet has come within a lease. */
seat_set node_seats_heard(const struct node *node);

/* Under keep_serving, a quorum of the witnesses that are in reach. */
bool node_is_quorum(const struct node *node, seat_set backers);

/* The highest value that a quorum of `among` has reached: 0 if there is no such quorum, and NEVER
 * if none is needed. */
uint64_t node_quorum_value(const struct node *node, seat_set among,
                           const uint64_t values[SEATS_MAX]);

bool node_has_quorum(const struct node *node);

static inline bool node_may_claim(const struct node *node)
{
    return node->self->profile.rank != 0 && node->has_enough_members && node_has_quorum(node);
}

static inline bool node_is_halting(const struct node *node)
{
    return node->departure.stage >= HALTING;
}

#endif
