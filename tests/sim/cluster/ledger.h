/* What has happened to every name, seen from outside the cluster. Each entry is checked against the
 * promises as it is made, so a run ends at the first step that breaks one. */
#ifndef SIM_CLUSTER_LEDGER_H
#define SIM_CLUSTER_LEDGER_H

#include <covey.h>

#include "base/table.h"
#include "tests/sim/world/world.h"

struct node;

/* What a spawn asks for, and how the actor then behaves. */
struct traits {
    bool singleton;
    bool pinned; /* not relocatable */
    bool rare_class;
    bool saves_on_leave;
    const char *role;
    size_t padding; /* added to its arguments and checkpoints */
    uint32_t tick_ms;
    uint64_t start_delay;
    uint64_t stop_delay;
};

struct name {
    struct table_entry entry;
    struct list link;
    const char *text;
    covey_ref ref;
    struct life *life;     /* the latest to have started, or NULL */
    struct list instances; /* that have not ended, oldest first */
    unsigned starts;
    bool was_pinned;     /* one of its instances could not move */
    unsigned overlaps;   /* starts while an earlier instance, leased or not, had not ended */
    unsigned contenders; /* spawns that have not been refused */

    uint64_t top_token;
    uint64_t top_token_at;
    uint64_t buried_lease_end; /* the last that an instance took with it into a crash */

    unsigned open_stops;
    uint64_t stopped_until; /* the end of the latest stop that may have worked */
    bool stop_in_doubt;     /* one ended with no verdict, and may still be on its way */
    uint64_t singleton_asked_at;
    uint64_t singleton_granted_at;

    struct last_mail *last_mail; /* for each host */
};

/* All the instances that are built from one spawn. */
struct life {
    struct table_entry entry;
    struct name *name;
    struct traits traits;
    uint64_t asked_at;
    uint64_t born_at; /* 0 until a constructor has run */
    const struct node *birthplace;
    unsigned birthplace_lapses;
    uint64_t stop_acknowledged_at;
    bool refused;
    bool told_to_stop;

    uint64_t saved; /* the latest acknowledged checkpoint */
    uint64_t saved_at;
    uint64_t restored;    /* the checkpoint that the latest instance started from */
    uint64_t restored_at; /* checkpoints are numbered with ledger_next_id(), and so is this */
};

struct instance {
    struct list in_name;
    struct list in_node;
    struct list in_outranked;
    struct life *life;
    struct node *node;
    covey_actor *actor; /* NULL once it has ended */
    uint64_t token;
    uint64_t handled;
    uint64_t started_at;
    bool suspended;
    bool stopping;
};

struct ledger {
    struct world *world;
    struct table names;
    struct table lives;
    struct list all_names;
    struct writer handled_mail; /* a byte for each id */
    uint64_t last_id;

    /* What excuses a broken promise. */
    bool split_brain;   /* keep_serving, a mistaken `down`, or clusters founded apart */
    uint64_t warned_at; /* the latest COVEY_EVENT_NAMES_MAY_BE_LOST, or 0 */
    bool disks_failed;  /* some state was not kept, so that warning covers tokens too */
    bool used_warning;
};

void ledger_init(struct ledger *ledger, struct world *world);
uint64_t ledger_next_id(struct ledger *ledger);

/* Made on first use. */
struct name *ledger_name(struct ledger *ledger, const char *text);

struct life *ledger_add_life(struct ledger *ledger, struct name *name, const struct traits *traits);
struct life *ledger_find_life(const struct ledger *ledger, uint64_t id);

/* Whether the cluster may have forgotten what it acknowledged at `time`. Ask only once something
 * has been forgotten, since it counts the excuse as used. */
bool ledger_excuses(struct ledger *ledger, uint64_t time);

/* When the cluster promised to keep this name running, or 0 if it is not bound to. */
uint64_t name_promised_at(const struct name *name);

/* The latest instance that has not ended, or NULL. */
struct instance *name_instance(const struct name *name);
size_t name_count_instances(const struct name *name);
bool instance_has_lease(const struct instance *instance);

/* ---- Entries ---- */

struct instance *ledger_start(struct node *node, struct life *life, covey_actor *actor,
                              uint64_t checkpoint);
void ledger_refuse(struct ledger *ledger, struct life *life);
void ledger_handle(struct instance *instance);
void ledger_receive(struct instance *instance, size_t sender, uint32_t process, uint64_t mail);
void ledger_acknowledge_save(struct instance *instance, uint64_t checkpoint);
void ledger_acknowledge_stop(struct ledger *ledger, struct life *life);
void ledger_end(struct instance *instance);

/* Just before the node crashes. */
void ledger_bury(struct node *node);

/* After each of the node's turns. */
void ledger_audit(struct node *node);

#endif
