/* The calls that need no system: handles as values, and the stable names of things. */
#include <string.h>

#include "lib/system/ref.h"

static const char *name_at(const char *const *names, size_t count, unsigned index)
{
    return index < count ? names[index] : "unknown";
}

const char *covey_status_name(covey_status status)
{
    static const char *const names[] = {
        [COVEY_OK] = "ok",
        [COVEY_LATER] = "later",
        [COVEY_FAILED] = "failed",
        [COVEY_INVALID_ARGUMENT] = "invalid_argument",
        [COVEY_INVALID_NAME] = "invalid_name",
        [COVEY_TOO_LARGE] = "too_large",
        [COVEY_NO_MEMORY] = "no_memory",
        [COVEY_LIMIT_REACHED] = "limit_reached",
        [COVEY_ALREADY_EXISTS] = "already_exists",
        [COVEY_NOT_FOUND] = "not_found",
        [COVEY_NOT_REGISTERED] = "not_registered",
        [COVEY_NOT_READY] = "not_ready",
        [COVEY_NO_QUORUM] = "no_quorum",
        [COVEY_NO_CANDIDATE] = "no_candidate",
        [COVEY_CLUSTERING_DISABLED] = "clustering_disabled",
        [COVEY_TIMEOUT] = "timeout",
        [COVEY_CANCELLED] = "cancelled",
        [COVEY_MAILBOX_FULL] = "mailbox_full",
        [COVEY_UNREACHABLE] = "unreachable",
        [COVEY_NOT_REENTRANT] = "not_reentrant",
        [COVEY_SHUTTING_DOWN] = "shutting_down",
        [COVEY_REFUSED] = "refused",
        [COVEY_IO_ERROR] = "io_error",
    };
    return name_at(names, COUNT_OF(names), status);
}

const char *covey_event_name(covey_event_kind kind)
{
    static const char *const names[] = {
        [COVEY_EVENT_READY] = "ready",
        [COVEY_EVENT_NODE_JOINED] = "node_joined",
        [COVEY_EVENT_NODE_SUSPECT] = "node_suspect",
        [COVEY_EVENT_NODE_LEFT] = "node_left",
        [COVEY_EVENT_NODE_DEAD] = "node_dead",
        [COVEY_EVENT_COORDINATOR_CHANGED] = "coordinator_changed",
        [COVEY_EVENT_WITNESSES_CHANGED] = "witnesses_changed",
        [COVEY_EVENT_QUORUM_LOST] = "quorum_lost",
        [COVEY_EVENT_QUORUM_REGAINED] = "quorum_regained",
        [COVEY_EVENT_EVICTED] = "evicted",
        [COVEY_EVENT_NAMES_MAY_BE_LOST] = "names_may_be_lost",
        [COVEY_EVENT_RELOCATION_STARTED] = "relocation_started",
        [COVEY_EVENT_RELOCATION_COMPLETED] = "relocation_completed",
        [COVEY_EVENT_RELOCATION_FAILED] = "relocation_failed",
        [COVEY_EVENT_NAME_CONFLICT] = "name_conflict",
        [COVEY_EVENT_ACTOR_STARTED] = "actor_started",
        [COVEY_EVENT_ACTOR_STOPPED] = "actor_stopped",
        [COVEY_EVENT_ACTOR_RESTARTED] = "actor_restarted",
        [COVEY_EVENT_ACTOR_PASSIVATED] = "actor_passivated",
        [COVEY_EVENT_ACTOR_SUSPENDED] = "actor_suspended",
        [COVEY_EVENT_ACTOR_RESUMED] = "actor_resumed",
        [COVEY_EVENT_DEAD_LETTER] = "dead_letter",
        [COVEY_EVENT_MAIL_MAY_BE_LOST] = "mail_may_be_lost",
    };
    return name_at(names, COUNT_OF(names), kind);
}

const char *covey_member_state_name(covey_member_state state)
{
    static const char *const names[] = {
        [COVEY_MEMBER_JOINING] = "joining", [COVEY_MEMBER_READY] = "ready",
        [COVEY_MEMBER_SUSPECT] = "suspect", [COVEY_MEMBER_DRAINING] = "draining",
        [COVEY_MEMBER_LEFT] = "left",       [COVEY_MEMBER_DEAD] = "dead",
    };
    return name_at(names, COUNT_OF(names), state);
}

const char *covey_version(void)
{
    return COVEY_VERSION;
}

bool covey_ref_equal(covey_ref a, covey_ref b)
{
    return ref_equal(a, b);
}

bool covey_ref_is_nobody(covey_ref ref)
{
    return ref_is_nobody(ref);
}

void covey_ref_pack(covey_ref ref, uint8_t packed[COVEY_REF_PACKED_SIZE])
{
    store_ref(packed, ref);
}

covey_ref covey_ref_unpack(const uint8_t packed[COVEY_REF_PACKED_SIZE])
{
    return load_ref(packed);
}

covey_ref covey_named(const char *name)
{
    if (name == NULL)
        return NOBODY;
    const struct bytes text = {(const uint8_t *)name, strnlen(name, COVEY_NAME_MAX + 1)};
    return name_is_valid(text) ? ref_to_name(name_id_of(text)) : NOBODY;
}
