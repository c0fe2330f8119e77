/* The names that this node's actors hold, and the directory's orders about them. Without a cluster,
 * this table is the whole namespace. */
#ifndef LIB_ACTORS_NAMED_H
#define LIB_ACTORS_NAMED_H

#include "lib/actors/actor.h"

struct kept {
    void *data;
    size_t size;
};

struct named {
    struct table_entry entry;
    covey_ref ref;
    covey_actor *actor;
    bool eclipsed; /* an earlier holder of the name is still stopping on this node */
    bool singleton;
    bool relocatable;
    bool suspended;
    bool halted;           /* the directory wants the instance gone */
    bool dismissed;        /* and will build no other here */
    bool owes_report;      /* the directory believes that there is an instance */
    struct tenure *tenure; /* NULL without a cluster, or once it has ended */
    uint64_t token;
    uint64_t first_token; /* under which the name came here */
    uint64_t spawn_call;  /* without a cluster */
    struct list saves;
    struct named *next_listed;
    struct kept inherited; /* the checkpoint for pre_start */
    struct kept saved;     /* without a cluster: a later one, if has_saved */
    bool has_saved;
    char text[];
};

static inline covey_ref actor_ref(const covey_actor *actor)
{
    return actor->has_name ? actor->named->ref : ref_to_instance(actor->system->id, actor->id);
}

static inline struct named *named_find(const covey_system *system, covey_ref ref)
{
    struct table_entry *entry = table_find(&system->names, ref_key(ref));
    for (; entry != NULL; entry = table_find_next(entry)) {
        struct named *named = CONTAINER_OF(entry, struct named, entry);
        if (ref_equal(named->ref, ref) && !named->eclipsed)
            return named;
    }
    return NULL;
}

/* The actor on this node that a handle means, or NULL. */
static inline covey_actor *actor_find(const covey_system *system, covey_ref ref)
{
    if (ref.opaque[0] == system->id)
        return slots_find(&system->actors, ref_id(ref));
    const struct named *named = ref_is_routed(ref) ? named_find(system, ref) : NULL;
    return named == NULL ? NULL : named->actor;
}

/* No code of the actor's may start at or after this time, but for its suspend and stop hooks. */
static inline uint64_t actor_serve_until(const covey_actor *actor)
{
    const struct named *named = actor->named;
    if (named == NULL)
        return NEVER;
    if (named->suspended || named->eclipsed)
        return 0;
    return named->tenure == NULL ? NEVER : tenure_serve_until(named->tenure);
}

/* As actor_create(), with a name. */
covey_status named_create(covey_system *system, struct bytes name, const covey_class *class,
                          const covey_props *props, covey_actor **actor);

/* What the lifecycle reports. */
void named_starting(struct named *named, covey_start *start);
void named_started(struct named *named);

/* Asks for a new instance under a fresh token. The last one is gone. */
void named_rebuild(struct named *named);

/* The actor has ended for good: gives up the name and frees `named`. `cause` is NULL unless its
 * pre_start failed. */
void named_end(struct named *named, const char *cause);

/* Whether the name will live on elsewhere when its actor has stopped. */
bool named_is_moving(const struct named *named);

/* covey_each_actor() without a cluster. */
void named_each(covey_system *system, uint64_t *cursor,
                void (*visit)(const covey_actor_info *actor, void *context), void *context);

struct directory_actors named_directory_actors(covey_system *system);

#endif
