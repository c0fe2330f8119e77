#include "cmd/node/events.h"

#include <inttypes.h>

#include "cmd/common/clock.h"

enum {
    RECENT_EVENTS_MAX = 32,
    FOLLOWER_BACKLOG_BYTES = 2 * 1024 * 1024
};

/* The others come by the actor or by the message, and would flood a log. */
static bool concerns_cluster(covey_event_kind kind)
{
    return kind < COVEY_EVENT_ACTOR_STARTED || kind == COVEY_EVENT_MAIL_MAY_BE_LOST;
}

static void set_text(json_t *object, const char *key, const char *text)
{
    if (text[0] != '\0')
        json_object_set_new(object, key, string_to_json(text));
}

static json_t *new_event(const char *name)
{
    return json_pack("{ss ss}", "event", name, "time", clock_timestamp().text);
}

static json_t *event_to_json(const covey_event *event)
{
    json_t *object = new_event(covey_event_name(event->kind));
    set_text(object, "node", event->node);
    set_text(object, "name", event->name);
    if (event->token != 0)
        json_object_set_new(object, "token", json_sprintf("%" PRIu64, event->token));
    if (event->reason != COVEY_OK)
        set_text(object, "reason", covey_status_name(event->reason));
    set_text(object, "message", event->message);
    return object;
}

static void send_event(struct connection *follower, json_t *event)
{
    connection_stream(follower, FOLLOWING_EVENTS, json_pack("[o]", event));
}

static void pass_on(struct connection *follower, const covey_event *event)
{
    if (buffer_size(&follower->outbox) > FOLLOWER_BACKLOG_BYTES) {
        follower->dropped_events++;
        return;
    }
    events_own_up(follower);
    send_event(follower, event_to_json(event));
}

void events_own_up(struct connection *follower)
{
    if (follower->dropped_events == 0)
        return;
    json_t *notice = new_event("events_dropped");
    json_object_set_new(notice, "count", json_integer((json_int_t)follower->dropped_events));
    follower->dropped_events = 0;
    send_event(follower, notice);
}

static void remember(struct node *node, const covey_event *event)
{
    if (json_array_size(node->recent_events) == RECENT_EVENTS_MAX)
        json_array_remove(node->recent_events, 0);
    json_array_append_new(node->recent_events, event_to_json(event));
}

static void on_event(covey_system *system, const covey_event *event, void *context)
{
    (void)system;
    struct node *node = context;
    if (concerns_cluster(event->kind))
        remember(node, event);
    for (struct connection *each = node->control.connections; each; each = each->next)
        if (each->activity == FOLLOWING_EVENTS)
            pass_on(each, event);
}

bool events_subscribe(struct node *node, struct fault *fault)
{
    node->recent_events = json_array();
    if (!node->recent_events)
        return fault_no_memory(fault);
    return succeeded(node->system, covey_subscribe(node->system, on_event, node), fault);
}
