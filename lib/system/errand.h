/* What the directory is asked to do. An errand may outlive whatever it was for, so it holds only
 * that thing's id. */
#ifndef LIB_SYSTEM_ERRAND_H
#define LIB_SYSTEM_ERRAND_H

#include "lib/system/system.h"

typedef void errand_resolved(covey_system *system, uint64_t id, covey_status status);

struct errand {
    covey_system *system;
    uint64_t id;
    errand_resolved *resolved; /* NULL if the id is a call's */

    bool is_spawn; /* the rest are for spawns */
    struct table_entry entry;
    covey_mailbox mailbox;
    covey_supervisor supervisor;
    bool has_supervisor;
};

/* Asks a quorum about a name. If it returns true, `resolved` runs once, and may run no user code.
 */
bool errand_resolve(covey_system *system, uint64_t id, covey_ref name, errand_resolved *resolved);

/* Opens a call whose result is `ref` and whatever the directory reports, and fills in `order`,
 * whose context is an errand. Pass the result of the directory's call to errand_launched(), which
 * returns it. */
covey_status errand_open(covey_system *system, covey_actor *owner, covey_callback *done,
                         void *context, covey_ref ref, uint64_t deadline,
                         struct directory_call *order);
covey_status errand_launched(const struct directory_call *order, covey_status status);

/* Notes that the errand claims `name`, and what of `props` stays on this node. */
void errand_note_spawn(struct errand *errand, covey_ref name, const covey_props *props);

/* Whether a spawn of this name, made on this node, is in flight. */
static inline bool is_being_spawned(const covey_system *system, covey_ref name)
{
    return table_find(&system->spawns, ref_key(name)) != NULL;
}

#endif
