/* The member table: one entry for each instance of a node. A CRDT, in which the member alone writes
 * its profile, SWIM's rules merge its health, and `gone` and `left` are final. */
#ifndef GOSSIP_MEMBERS_H
#define GOSSIP_MEMBERS_H

#include "base/address.h"
#include "crdt/counter.h"
#include "crdt/log.h"
#include "gossip/seats.h"

struct node;

/* The low bits of a member's id count how often its system has rejoined. */
#define MEMBER_REJOINS_MASK UINT64_C(0xffff)

enum {
    ROLES_SIZE_MAX = 512,
    ACCUSERS_MAX = 4,
    CLAIMS_AT_ONCE = 1024 /* of a long job, in one step */
};

enum swim_state {
    SWIM_ALIVE,
    SWIM_SUSPECT,
    SWIM_DEAD
};

enum member_flag {
    MEMBER_HOSTS = 1,    /* runs named actors */
    MEMBER_SEATABLE = 2, /* is willing to be a witness, and could answer at once */
    MEMBER_DRAINING = 4
};

struct profile {
    uint64_t version; /* 0 until the member's own word has arrived */
    uint64_t rank;    /* its place in the order of joining; 0 while it joins */
    uint8_t flags;
};

struct member {
    struct table_entry by_id;
    struct log log;
    struct address address;
    struct profile profile;
    char *roles; /* separated by commas, or NULL */
    struct counter_share rotation;
    uint64_t incarnation;
    enum swim_state state;
    bool gone;
    bool left;

    /* The rest is this node's own bookkeeping. */
    bool is_cited;         /* a pending claim of this node replaces one of this member's */
    uint8_t ticks_left;    /* until an absent member is forgotten */
    uint8_t announced;     /* for the node's host */
    uint8_t accuser_count; /* while suspect */
    uint32_t accusers[ACCUSERS_MAX];
    uint64_t suspected_at;
    uint64_t table_digest; /* of its seat table, as last merged */
    uint32_t digests[2];   /* its shares of the node's summary */
    uint64_t pushed;       /* how much of its log has been gossiped */
    uint64_t asked_since;  /* scratch, while answering a pull */

    /* As a witness. */
    uint64_t heard_at;    /* its last round that was not flagged as cut off */
    uint64_t answered_at; /* 0 if never */
    uint64_t backed_through;
    seat_set reported_silent_by;
};

struct members {
    struct table by_id;
    struct member **all; /* in order of discovery */
    size_t count;
    size_t capacity;
    size_t gone_count;
    bool is_unsettled; /* a log may be */
};

/* Equal on nodes that have nothing to tell each other. */
struct summary {
    uint32_t members;
    uint32_t logs;
};

static inline uint64_t member_id(const struct member *member)
{
    return member->by_id.key;
}

static inline struct member *claim_owner(const struct claim *claim)
{
    return CONTAINER_OF(claim->log, struct member, log);
}

/* Alive or suspect. */
static inline bool member_is_live(const struct member *member)
{
    return !member->gone && member->state != SWIM_DEAD;
}

/* Live, ready, not draining, and willing to run named actors. */
static inline bool member_can_host(const struct member *member)
{
    return member_is_live(member) && member->profile.rank != 0 &&
           (member->profile.flags & (MEMBER_HOSTS | MEMBER_DRAINING)) == MEMBER_HOSTS;
}

/* Whether its names are still its own. SWIM's verdict decides that only under keep_serving. */
static inline bool member_is_present(const struct member *member)
{
    return member->log.standing == OWNER_PRESENT;
}

/* Whether it has been absent for so long that peers may have forgotten it. */
bool member_is_fading(const struct member *member);

/* Both must be ranked. */
bool member_is_older(const struct member *a, const struct member *b);

struct member *members_find(const struct node *node, uint64_t id);

/* NULL for lack of memory. */
struct member *members_add(struct node *node, uint64_t id, const struct address *address);

/* The same for a peer, within the limit on members. */
struct member *members_admit(struct node *node, uint64_t id, const struct address *address,
                             bool is_gone);

/* The live member at an address, or NULL. Linear. */
struct member *members_live_at(const struct node *node, const struct address *address);

/* To be called after any change to a member's replicated fields. */
void member_changed(struct node *node, struct member *member);

/* To be called after any change to its log. */
void member_log_changed(struct node *node, struct member *member);

/* Goes on with settling the claims of members whose standing changed. False if none were left. */
bool members_settle(struct node *node);

/* The final word on a member, spread to all. Always safe: no name moves until a lease has passed.
 */
void member_declare_gone(struct node *node, struct member *member);

/* Publishes a change to this node's own profile. */
void members_publish_self(struct node *node);

void write_member(struct writer *writer, const struct member *member);

/* Merges one record. With `spread`, what is new becomes a rumour. False if it was not merged. */
bool members_merge(struct node *node, struct reader *reader, bool spread);

/* Counts down the retention of absent members, and frees none. */
void members_age(struct node *node, uint8_t ticks);

/* One tick of retention: forgets members that have long been absent and own nothing. */
void members_tick(struct node *node);

/* Without a quorum nothing is forgotten, but a peer in a crash loop must not fill the table: drops
 * gone members that never joined. */
void members_shed(struct node *node);

/* Frees every other member. Their logs must be empty. */
void members_clear(struct node *node);
void members_free(struct node *node);

#endif
