/* A claim: one owner's bid for one name. Only the owner writes it, and each version has a place in
 * the owner's numbered log, so of two versions the later one wins. */
#ifndef CRDT_CLAIM_H
#define CRDT_CLAIM_H

#include "base/list.h"
#include "base/table.h"
#include "base/wire.h"
#include "crdt/name.h"

enum {
    RECIPE_SIZE_MAX = 65 * 1024,
    CHECKPOINT_SIZE_MAX = 64 * 1024,
    RETENTION_TICKS = 30,             /* how long what has ended is remembered */
    STALE_TICKS = RETENTION_TICKS / 2 /* by when every replica in use has heard of it */
};

/* Pending becomes withdrawn, held or stopped. Held becomes released or stopped. */
enum claim_state {
    CLAIM_PENDING,
    CLAIM_HELD,
    CLAIM_RELEASED, /* still taken, but another member should run it */
    CLAIM_STOPPED,
    CLAIM_WITHDRAWN
};

enum claim_trait {
    CLAIM_RELOCATABLE = 1,
    CLAIM_SINGLETON = 2,
    CLAIM_SAVED = 4 /* the checkpoint has been written, if only as empty */
};

/* What the owner writes. */
struct claim_fields {
    uint64_t stamp; /* also the fencing token */
    uint64_t after; /* supersedes rivals stamped up to here; while pending, the head it replaces */
    uint64_t seq;   /* this version's place in the log */
    uint64_t lineage; /* shared by all claims that descend from one spawn */
    uint8_t state;
    uint8_t traits;
    uint8_t releases; /* in a row, within the lineage; saturates */
};

/* One version, as it crosses the wire. The bytes are borrowed. */
struct claim_record {
    struct claim_fields fields;
    struct bytes name;
    struct bytes recipe;     /* only while held or released */
    struct bytes checkpoint; /* likewise */
    uint8_t ticks_left;      /* of its retention, so that copying does not prolong it */
};

struct log;

/* A claim in a replica. */
struct claim {
    struct table_entry by_name; /* keyed by the low half of the name's id */
    uint64_t id_high;
    struct list in_log;
    struct log *log;
    struct claim *next_expiring;
    void *tenure;  /* the owner's, on the owner's node */
    uint8_t *body; /* the recipe, then the checkpoint */
    struct claim_fields fields;
    uint32_t recipe_size;
    uint32_t checkpoint_size;
    uint32_t expires_at; /* a retention tick, once it has ended */
    bool is_listed : 1;  /* among its name's rivals; otherwise only in the log, to be passed on */
    bool is_head : 1;
    bool is_superseded : 1;
    bool has_ended : 1;
    bool is_expiring : 1;
    bool is_backed : 1; /* by this node, as a witness */
    uint8_t name_size;
    uint8_t name[];
};

static inline struct name_id claim_id(const struct claim *claim)
{
    return (struct name_id){claim->id_high, claim->by_name.key};
}

static inline struct bytes claim_name(const struct claim *claim)
{
    return (struct bytes){claim->name, claim->name_size};
}

static inline struct bytes claim_recipe(const struct claim *claim)
{
    return (struct bytes){claim->body, claim->recipe_size};
}

static inline struct bytes claim_checkpoint(const struct claim *claim)
{
    if (claim->checkpoint_size == 0)
        return (struct bytes){NULL, 0};
    return (struct bytes){claim->body + claim->recipe_size, claim->checkpoint_size};
}

/* Whether it needs a witness's backing. */
static inline bool claim_is_active(const struct claim *claim)
{
    return claim->fields.state == CLAIM_PENDING || claim->fields.state == CLAIM_HELD;
}

/* Whether it got past pending. Only such claims supersede others, or can be the head. */
static inline bool state_is_decided(uint8_t state)
{
    return state != CLAIM_PENDING && state != CLAIM_WITHDRAWN;
}

static inline bool state_has_actor(uint8_t state)
{
    return state == CLAIM_HELD || state == CLAIM_RELEASED;
}

/* At least the size of its record on the wire. */
size_t claim_wire_size(const struct claim *claim);

void write_claim_record(struct writer *writer, const struct claim_record *record);
struct claim_record read_claim_record(struct reader *reader);

#endif
