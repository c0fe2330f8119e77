/* What is inside a covey_ref.
 *
 *   routed     the name's id, whose first word has its top bit set
 *   instance   the system's id, and the actor's id there
 *   reply      the system's id with REF_REPLY_MARK, and the id of the call that waits there */
#ifndef LIB_SYSTEM_REF_H
#define LIB_SYSTEM_REF_H

#include "lib/names/directory.h"

#define NOBODY ((covey_ref){{0, 0}})
#define REF_REPLY_MARK UINT64_C(1)

static inline bool ref_equal(covey_ref a, covey_ref b)
{
    return a.opaque[0] == b.opaque[0] && a.opaque[1] == b.opaque[1];
}

static inline bool ref_is_nobody(covey_ref ref)
{
    return ref.opaque[0] == 0;
}

static inline bool ref_is_routed(covey_ref ref)
{
    return (ref.opaque[0] & NAME_ID_MARK) != 0;
}

static inline bool ref_is_reply(covey_ref ref)
{
    return (ref.opaque[0] & ~SYSTEM_ID_MASK) == REF_REPLY_MARK;
}

static inline covey_ref ref_to_name(struct name_id id)
{
    return (covey_ref){{id.high, id.low}};
}

static inline covey_ref ref_to_instance(uint64_t system, uint64_t actor)
{
    return (covey_ref){{system, actor}};
}

static inline covey_ref ref_to_reply(uint64_t system, uint64_t call)
{
    return (covey_ref){{system | REF_REPLY_MARK, call}};
}

static inline struct name_id ref_name(covey_ref ref)
{
    return (struct name_id){ref.opaque[0], ref.opaque[1]};
}

/* These two are for handles that are not routed. */
static inline uint64_t ref_system(covey_ref ref)
{
    return ref.opaque[0] & SYSTEM_ID_MASK;
}

static inline uint64_t ref_id(covey_ref ref)
{
    return ref.opaque[1];
}

/* For tables. */
static inline uint64_t ref_key(covey_ref ref)
{
    return ref.opaque[0] ^ ref.opaque[1];
}

static inline void store_ref(uint8_t *at, covey_ref ref)
{
    store_u64(at, ref.opaque[0]);
    store_u64(at + 8, ref.opaque[1]);
}

static inline covey_ref load_ref(const uint8_t *at)
{
    return (covey_ref){{load_u64(at), load_u64(at + 8)}};
}

#endif
