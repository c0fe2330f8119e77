/* Turns changes in the node into the events of covey.h. */
#include "lib/address_text.h"
#include "lib/names/names.h"

/* What has been said of a member. Nothing is said of one that never got as far as being ready. */
enum {
    SAID_NOTHING,
    SAID_JOINED,
    SAID_SUSPECT,
    SAID_DEAD,
    SAID_LEFT
};

static void emit(struct directory *directory, covey_event_kind kind, const struct address *node,
                 const char *message)
{
    const struct address_text text = node == NULL ? (struct address_text){""} : address_text(node);
    const covey_event event = {.kind = kind, .node = text.text, .name = "", .message = message};
    directory->actors.event(directory->actors.context, &event);
}

void events_about_claim(struct directory *directory, covey_event_kind kind,
                        const struct claim *claim, covey_status reason, const char *message)
{
    /* A joiner passes through states of the registry that are long over. */
    if (directory->readiness == COVEY_NOT_READY)
        return;
    const struct address_text node = address_text(&claim_owner(claim)->address);
    const struct name_text name = name_text(claim_name(claim));
    const covey_event event = {.kind = kind,
                               .node = node.text,
                               .name = name.text,
                               .ref = {{claim_id(claim).high, claim_id(claim).low}},
                               .token = claim->fields.stamp,
                               .reason = reason,
                               .message = message};
    directory->actors.event(directory->actors.context, &event);
}

covey_member_state member_state(const struct member *member)
{
    if (member->left)
        return COVEY_MEMBER_LEFT;
    if (!member_is_live(member))
        return COVEY_MEMBER_DEAD;
    if (member->state == SWIM_SUSPECT)
        return COVEY_MEMBER_SUSPECT;
    if ((member->profile.flags & MEMBER_DRAINING) != 0)
        return COVEY_MEMBER_DRAINING;
    return member->profile.rank == 0 ? COVEY_MEMBER_JOINING : COVEY_MEMBER_READY;
}

void events_member_changed(struct directory *directory, struct member *member)
{
    static const struct {
        uint8_t said;
        covey_event_kind kind;
    } by_state[] = {
        [COVEY_MEMBER_READY] = {SAID_JOINED, COVEY_EVENT_NODE_JOINED},
        [COVEY_MEMBER_SUSPECT] = {SAID_SUSPECT, COVEY_EVENT_NODE_SUSPECT},
        [COVEY_MEMBER_DRAINING] = {SAID_JOINED, COVEY_EVENT_NODE_JOINED},
        [COVEY_MEMBER_LEFT] = {SAID_LEFT, COVEY_EVENT_NODE_LEFT},
        [COVEY_MEMBER_DEAD] = {SAID_DEAD, COVEY_EVENT_NODE_DEAD},
    };
    const covey_member_state state = member_state(member);
    const uint8_t said = by_state[state].said;
    if (said == SAID_NOTHING || said == member->announced ||
        (member->announced == SAID_NOTHING && said != SAID_JOINED) ||
        address_equal(&member->address, &directory->node.address))
        return;
    const bool is_cleared = member->announced == SAID_SUSPECT && said == SAID_JOINED;
    member->announced = said;
    if (!is_cleared)
        emit(directory, by_state[state].kind, &member->address, "");
}

static void announce_findings(struct directory *directory)
{
    const struct node *node = &directory->node;
    struct announced *announced = &directory->announced;
    if (announced->findings.evictions != node->findings.evictions && announced->was_ready) {
        announced->was_ready = false;
        emit(directory, COVEY_EVENT_EVICTED, &node->address,
             "the cluster gave this node up; it rejoins as the youngest member");
    }
    if (announced->findings.doubtful_restarts != node->findings.doubtful_restarts)
        emit(directory, COVEY_EVENT_NAMES_MAY_BE_LOST, &node->address,
             "too few witnesses have kept running to vouch for names from before this start");
    if (announced->findings.replica_drops != node->findings.replica_drops)
        directory->relocation.needs_rescan = true;
    announced->findings = node->findings;
}

static void announce_readiness(struct directory *directory)
{
    struct announced *announced = &directory->announced;
    const struct address *self = &directory->node.address;
    const bool has_quorum = directory->readiness == COVEY_OK;
    if (!announced->was_ready && directory->readiness != COVEY_NOT_READY) {
        announced->was_ready = true;
        emit(directory, COVEY_EVENT_READY, self, "");
    }
    if (announced->quorum == QUORUM_HELD && !has_quorum && !directory->node.self->left) {
        announced->quorum = QUORUM_LOST;
        emit(directory, COVEY_EVENT_QUORUM_LOST, self, "");
    } else if (announced->quorum != QUORUM_HELD && has_quorum) {
        if (announced->quorum == QUORUM_LOST)
            emit(directory, COVEY_EVENT_QUORUM_REGAINED, self, "");
        announced->quorum = QUORUM_HELD;
    }
}

static void announce_offices(struct directory *directory)
{
    const struct node *node = &directory->node;
    struct announced *announced = &directory->announced;
    if (node->coordinator != NULL && member_id(node->coordinator) != announced->coordinator) {
        announced->coordinator = member_id(node->coordinator);
        emit(directory, COVEY_EVENT_COORDINATOR_CHANGED, &node->coordinator->address, "");
    }
    if (node->electorate.seated != announced->seated) {
        announced->seated = node->electorate.seated;
        emit(directory, COVEY_EVENT_WITNESSES_CHANGED, NULL, "");
    }
}

static covey_status readiness_of(const struct node *node)
{
    if (node->self->profile.rank == 0 || (node->self->gone && !node->self->left))
        return COVEY_NOT_READY;
    return node_may_claim(node) ? COVEY_OK : COVEY_NO_QUORUM;
}

void events_step(struct directory *directory)
{
    const struct node *node = &directory->node;
    const covey_status readiness = readiness_of(node);
    const bool view_has_changed =
        readiness != directory->readiness || node->view_number != directory->announced.view_number;
    directory->readiness = readiness;
    directory->announced.view_number = node->view_number;
    announce_findings(directory);
    if (!view_has_changed)
        return;
    announce_readiness(directory);
    if (readiness != COVEY_NOT_READY)
        announce_offices(directory);
    directory->actors.view_changed(directory->actors.context);
}
