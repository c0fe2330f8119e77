#include "lib/address_text.h"
#include "lib/names/call.h"

covey_status explain_unreadiness(const struct directory *directory, struct error *error)
{
    const struct node *node = &directory->node;
    if (directory->readiness == COVEY_NOT_READY)
        return fail(error, COVEY_NOT_READY, "this node is still joining the cluster");
    if (node_has_quorum(node))
        return fail(error, COVEY_NO_QUORUM, "fewer than the minimum of %zu members are in touch",
                    node->settings.minimum_members);
    return fail(error, COVEY_NO_QUORUM, "this node cannot reach a majority of the witnesses");
}

void name_call_time_out(struct name_call *call)
{
    struct error error;
    covey_status status = COVEY_TIMEOUT;
    if (call->directory->readiness != COVEY_OK)
        status = explain_unreadiness(call->directory, &error);
    else if (!list_is_empty(&call->in_errands))
        fail(&error, status, "%s did not finish in time", address_text(&call->target).text);
    else
        fail(&error, status, "the call did not finish in time");
    name_call_finish(call, status, error.text);
}

void name_call_refuse_placement(struct name_call *call, struct bytes role)
{
    struct error error;
    const bool is_local = call->strategy == COVEY_LOCAL && !wants_singleton(call);
    const char *who = is_local ? "this node does not host" : "no ready member hosts";
    if (role.size > 0)
        fail(&error, COVEY_NO_CANDIDATE, "%s actors of the role '%s'", who, name_text(role).text);
    else
        fail(&error, COVEY_NO_CANDIDATE, "%s named actors", who);
    name_call_finish(call, COVEY_NO_CANDIDATE, error.text);
}

static covey_status explain_failure(const struct name_call *call, struct error *error)
{
    const struct address_text owner = address_text(&call->target);
    const bool is_known = call->code > COVEY_LATER && call->code <= COVEY_IO_ERROR;
    const covey_status status = is_known ? (covey_status)call->code : COVEY_FAILED;
    if (call->message != NULL)
        return fail(error, status, "%s", call->message);
    const struct name_text class_name =
        name_text(recipe_parse(call->bid.recipe, call->bid.traits).class_name);
    if (status == COVEY_NOT_REGISTERED)
        return fail(error, status, "class '%s' is not registered on %s", class_name.text,
                    owner.text);
    return fail(error, status, "class '%s' failed to start on %s", class_name.text, owner.text);
}

covey_status explain_result(const struct name_call *call, struct error *error)
{
    const struct name_text name = name_text(call->bid.name);
    switch (call->outcome) {
    case BID_TAKEN:
        return fail(error, COVEY_ALREADY_EXISTS, "the name '%s' is taken", name.text);
    case BID_FAILED:
        return explain_failure(call, error);
    case BID_STOPPED:
        return fail(error, COVEY_CANCELLED,
                    "'%s' was stopped, or lost with its node, before this spawn had returned",
                    name.text);
    case BID_NO_ROOM:
        return fail(error, COVEY_LIMIT_REACHED,
                    "the cluster is at its limit of names (limits.names), which also bounds how "
                    "many may be stopped within 30 leases");
    default:
        return fail(error, COVEY_NO_MEMORY, "out of memory on %s",
                    address_text(&call->target).text);
    }
}
