#include "cmd/node/answers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "cmd/node/events.h"

/* Returns COVEY_OK if the connection has been answered or will be. */
typedef covey_status verb_handler(struct node *node, struct connection *connection);

/* A list that turns NULL once an item is missing, so that a part never passes for the whole. */
static void add(json_t **list, json_t *item)
{
    if (json_array_append_new(*list, item) == 0)
        return;
    json_decref(*list);
    *list = NULL;
}

static json_t *split(const char *text, const char *separator)
{
    json_t *list = json_array();
    while (*text) {
        const size_t size = strcspn(text, separator);
        if (size > 0)
            add(&list, text_to_json(text, size));
        text += size + (text[size] != '\0');
    }
    return list;
}

static const char *or_null(const char *text)
{
    return text[0] != '\0' ? text : NULL;
}

static covey_status show_status(struct node *node, struct connection *connection)
{
    covey_health health;
    const covey_status status = covey_get_health(node->system, &health);
    if (status != COVEY_OK)
        return status;
    json_t *witnesses = json_array();
    for (uint32_t i = 0; i < health.witness_count; i++)
        add(&witnesses, json_string(health.witnesses[i]));
    connection_answer(connection,
                      json_pack("{ss sb sb ss? so sI sI sb so ss}", "address", health.address,
                                "ready", health.ready, "quorum", health.quorum, "coordinator",
                                or_null(health.coordinator), "witnesses", witnesses,
                                "spare_failures", (json_int_t)health.spare_failures, "lease_ms",
                                (json_int_t)health.lease_ms, "leaving", node->leaving, "problems",
                                split(health.problems, "\n"), "version", covey_version()));
    return COVEY_OK;
}

static void add_member(const covey_member_info *member, void *list)
{
    add(list, json_pack("{ss ss sI sb sb so}", "address", member->address, "state",
                        covey_member_state_name(member->state), "actors",
                        (json_int_t)member->actors, "witness", member->witness, "self",
                        member->self, "roles", split(member->roles, ",")));
}

static covey_status list_members(struct node *node, struct connection *connection)
{
    json_t *list = json_array();
    const covey_status status = covey_each_member(node->system, add_member, &list);
    if (status == COVEY_OK)
        connection_answer(connection, list);
    else
        json_decref(list);
    return status;
}

struct listing {
    json_t *list;
    bool only_singletons;
};

static void add_actor(const covey_actor_info *actor, void *context)
{
    struct listing *listing = context;
    if (listing->only_singletons && !actor->singleton)
        return;
    add(&listing->list, json_pack("{ss ss ss? sb so sb ss*}", "name", actor->name, "class",
                                  actor->class_name, "node", or_null(actor->node), "singleton",
                                  actor->singleton, "token", json_sprintf("%" PRIu64, actor->token),
                                  "relocatable", actor->relocatable, "role", or_null(actor->role)));
}

static covey_status list_actors(struct node *node, struct connection *connection)
{
    struct listing listing = {json_array(), connection->request.singleton};
    const covey_status status =
        covey_each_actor(node->system, &connection->cursor, add_actor, &listing);
    if (status != COVEY_OK) {
        json_decref(listing.list);
        return status;
    }
    connection_stream(connection, LISTING, listing.list);
    if (connection->cursor == 0)
        connection_answer(connection, json_array());
    return COVEY_OK;
}

static void add_metric(const covey_metric *metric, void *list)
{
    add(list, json_pack("{ss ss ss sI}", "name", metric->name, "help", metric->help, "type",
                        metric->is_counter ? "counter" : "gauge", "value",
                        (json_int_t)(metric->value & INT64_MAX)));
}

static covey_status list_metrics(struct node *node, struct connection *connection)
{
    json_t *list = json_array();
    covey_each_metric(node->system, add_metric, &list);
    connection_answer(connection, list);
    return COVEY_OK;
}

static covey_status follow_events(struct node *node, struct connection *connection)
{
    if (connection->activity == FOLLOWING_EVENTS)
        events_own_up(connection);
    else
        connection_stream(connection, FOLLOWING_EVENTS,
                          connection->request.recent ? json_incref(node->recent_events)
                                                     : json_array());
    return COVEY_OK;
}

static covey_status list_recent_events(struct node *node, struct connection *connection)
{
    connection_answer(connection, json_incref(node->recent_events));
    return COVEY_OK;
}

static bool refused(struct connection *connection, const covey_result *result)
{
    if (result->status != COVEY_OK)
        connection_refuse(connection, result->status, result->message);
    return result->status != COVEY_OK;
}

static void on_done(covey_system *system, const covey_result *result, void *connection)
{
    (void)system;
    if (!refused(connection, result))
        connection_answer(connection, json_object());
}

static void on_spawned(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    struct connection *connection = context;
    if (!refused(connection, result))
        connection_answer(connection, json_pack("{ss ss?}", "name", connection->request.name,
                                                "node", or_null(result->node)));
}

static covey_status spawn(struct node *node, struct connection *connection)
{
    const struct request *request = &connection->request;
    const covey_props props = {.class_name = request->class_name,
                               .args = request->text,
                               .role = request->role,
                               .relocation = request->no_relocate ? COVEY_NOT_RELOCATABLE
                                                                  : COVEY_RELOCATION_DEFAULT,
                               .timeout_ms = request->timeout_ms};
    if (request->singleton)
        return covey_spawn_singleton(node->system, request->name, &props, on_spawned, connection);
    return covey_spawn_on(node->system, request->name, &props, request->strategy, on_spawned,
                          connection);
}

static void on_reply(covey_system *system, const covey_result *result, void *connection)
{
    (void)system;
    if (!refused(connection, result))
        connection_answer(
            connection,
            json_pack("{so}", "reply", text_to_json(result->reply.data, result->reply.size)));
}

static covey_status address_actor(covey_system *system, struct connection *connection,
                                  covey_ref actor)
{
    const struct request *request = &connection->request;
    if (request->verb == VERB_STOP)
        return covey_stop(system, actor, on_done, connection);
    if (request->verb == VERB_ASK)
        return covey_ask(system, actor, 0, request->text.data, request->text.size,
                         request->timeout_ms, on_reply, connection);
    const covey_status status =
        covey_tell(system, actor, 0, request->text.data, request->text.size);
    if (status == COVEY_OK)
        connection_answer(connection, json_object());
    return status;
}

static void on_resolved(covey_system *system, const covey_result *result, void *connection)
{
    if (refused(connection, result))
        return;
    const covey_status status = address_actor(system, connection, result->ref);
    if (status != COVEY_OK)
        connection_refuse(connection, status, covey_last_error(system));
}

/* Mail for a name that nobody has would wait for it; a person wants to hear of the mistake. */
static covey_status find_actor(struct node *node, struct connection *connection)
{
    return covey_resolve(node->system, connection->request.name, on_resolved, connection);
}

static covey_status leave(struct node *node, struct connection *connection)
{
    (void)connection;
    node_leave(node);
    return COVEY_OK;
}

void answer_leavers(struct node *node)
{
    for (struct connection *each = node->control.connections; each; each = each->next) {
        if (each->activity != AWAITING_RESULT || each->request.verb != VERB_LEAVE)
            continue;
        /* The kernel closes this copy, which tells the client that the process is gone. */
        (void)fcntl(each->fd, F_DUPFD_CLOEXEC, 0);
        connection_answer(each, json_object());
    }
}

static covey_status down(struct node *node, struct connection *connection)
{
    return covey_down(node->system, connection->request.address, on_done, connection);
}

static covey_status reload_keys(struct node *node, struct connection *connection)
{
    const covey_status status = node_reload_keys(node);
    if (status == COVEY_OK)
        connection_answer(connection, json_object());
    return status;
}

void answer_request(struct connection *connection)
{
    static verb_handler *const handlers[VERB_COUNT] = {[VERB_STATUS] = show_status,
                                                       [VERB_MEMBERS] = list_members,
                                                       [VERB_ACTORS] = list_actors,
                                                       [VERB_METRICS] = list_metrics,
                                                       [VERB_EVENTS] = follow_events,
                                                       [VERB_HISTORY] = list_recent_events,
                                                       [VERB_SPAWN] = spawn,
                                                       [VERB_TELL] = find_actor,
                                                       [VERB_ASK] = find_actor,
                                                       [VERB_STOP] = find_actor,
                                                       [VERB_LEAVE] = leave,
                                                       [VERB_DOWN] = down,
                                                       [VERB_RELOAD_KEYS] = reload_keys};
    struct node *node = connection->control->context;
    const covey_status status = handlers[connection->request.verb](node, connection);
    if (status != COVEY_OK)
        connection_refuse(connection, status, covey_last_error(node->system));
}
