#include "lib/system/events.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/net/report.h"

enum {
    LEAST_BACKLOG_BYTES = 64 * 1024
};

struct listener {
    struct list link;
    covey_listener *call; /* NULL once unsubscribed, until no delivery can be walking the list */
    void *context;
};

struct queued_event {
    struct list link;
    covey_event event;
    size_t size;
    bool logged;
    _Alignas(8) char bytes[]; /* the letter, then the strings */
};

static struct listener *find_listener(covey_system *system, covey_listener *call, void *context)
{
    LIST_EACH(link, &system->listeners) {
        struct listener *listener = CONTAINER_OF(link, struct listener, link);
        if (listener->call == call && listener->context == context)
            return listener;
    }
    return NULL;
}

static void free_unsubscribed(covey_system *system)
{
    LIST_EACH(link, &system->listeners) {
        struct listener *listener = CONTAINER_OF(link, struct listener, link);
        if (listener->call == NULL) {
            list_remove(link);
            heap_free(&system->heap, listener);
        }
    }
}

covey_status covey_subscribe(covey_system *system, covey_listener *listener, void *context)
{
    if (listener == NULL)
        return fail(&system->error, COVEY_INVALID_ARGUMENT, "the listener is NULL");
    if (find_listener(system, listener, context) != NULL)
        return fail(&system->error, COVEY_ALREADY_EXISTS, "that listener is already subscribed");
    struct listener *entry = heap_alloc(&system->heap, sizeof *entry);
    if (entry == NULL)
        return system_no_memory(system);
    *entry = (struct listener){.call = listener, .context = context};
    list_append(&system->listeners, &entry->link);
    return COVEY_OK;
}

covey_status covey_unsubscribe(covey_system *system, covey_listener *listener, void *context)
{
    struct listener *entry = listener == NULL ? NULL : find_listener(system, listener, context);
    if (entry == NULL)
        return fail(&system->error, COVEY_NOT_FOUND, "that listener is not subscribed");
    entry->call = NULL;
    if (list_is_empty(&system->events))
        free_unsubscribed(system);
    return COVEY_OK;
}

static size_t text_size(const char *text)
{
    return text == NULL ? 1 : strlen(text) + 1;
}

static const char *keep_text(char **at, const char *text)
{
    const char *kept = memcpy(*at, text == NULL ? "" : text, text_size(text));
    *at += text_size(text);
    return kept;
}

static void enqueue(covey_system *system, const covey_event *event, bool logged)
{
    if (system->stage == STAGE_CLOSED)
        return;
    const size_t size = sizeof(struct queued_event) + event->letter.size + text_size(event->node) +
                        text_size(event->name) + text_size(event->message);
    /* Slow listeners may miss news of actors and dead letters, but none of the cluster. */
    const uint64_t limit = max_u64(system->limits.mailbox.max_bytes, LEAST_BACKLOG_BYTES);
    struct queued_event *queued =
        logged || system->event_bytes < limit ? heap_alloc(&system->heap, size) : NULL;
    if (queued == NULL) {
        system->counters.dropped_events++;
        return;
    }
    queued->event = *event;
    queued->logged = logged;
    queued->size = size;
    system->event_bytes += size;
    if (event->letter.size != 0)
        queued->event.letter.data = memcpy(queued->bytes, event->letter.data, event->letter.size);
    char *at = queued->bytes + event->letter.size;
    queued->event.node = keep_text(&at, event->node);
    queued->event.name = keep_text(&at, event->name);
    queued->event.message = keep_text(&at, event->message);
    list_append(&system->events, &queued->link);
    system_wake(system);
}

void events_emit(covey_system *system, const covey_event *event)
{
    if (events_are_wanted(system))
        enqueue(system, event, false);
}

void events_announce(covey_system *system, const covey_event *event)
{
    if (events_are_wanted(system) || system->logger.write != NULL)
        enqueue(system, event, true);
}

static covey_log_level level_of(covey_event_kind kind)
{
    switch (kind) {
    case COVEY_EVENT_RELOCATION_STARTED:
    case COVEY_EVENT_RELOCATION_COMPLETED:
        return COVEY_LOG_DEBUG;
    case COVEY_EVENT_NODE_DEAD:
    case COVEY_EVENT_QUORUM_LOST:
    case COVEY_EVENT_EVICTED:
    case COVEY_EVENT_NAMES_MAY_BE_LOST:
    case COVEY_EVENT_RELOCATION_FAILED:
    case COVEY_EVENT_NAME_CONFLICT:
    case COVEY_EVENT_MAIL_MAY_BE_LOST:
        return COVEY_LOG_WARNING;
    default:
        return COVEY_LOG_INFO;
    }
}

static const char *before(const char *text, const char *separator)
{
    return text[0] == '\0' ? "" : separator;
}

static void deliver(covey_system *system, const struct queued_event *queued)
{
    const covey_event *event = &queued->event;
    if (queued->logged)
        system_log(system, level_of(event->kind), "%s%s%s%s%s%s%s", covey_event_name(event->kind),
                   before(event->name, " "), event->name, before(event->node, " "), event->node,
                   before(event->message, ": "), event->message);
    LIST_EACH(link, &system->listeners) {
        const struct listener *listener = CONTAINER_OF(link, struct listener, link);
        if (listener->call != NULL)
            listener->call(system, event, listener->context);
    }
}

/* Events that listeners cause wait for the next round. */
void events_deliver(covey_system *system)
{
    const struct list *last = system->events.prev;
    bool more = !list_is_empty(&system->events);
    while (more) {
        struct queued_event *queued = CONTAINER_OF(system->events.next, struct queued_event, link);
        more = &queued->link != last;
        deliver(system, queued);
        list_remove(&queued->link);
        system->event_bytes -= queued->size;
        heap_free(&system->heap, queued);
        free_unsubscribed(system);
        system_spend(system);
        more = more && (system->budget != 0 || system->stage == STAGE_CLOSING);
    }
}

void events_free(covey_system *system)
{
    LIST_EACH(link, &system->events)
        heap_free(&system->heap, CONTAINER_OF(link, struct queued_event, link));
    LIST_EACH(link, &system->listeners)
        heap_free(&system->heap, CONTAINER_OF(link, struct listener, link));
}

void system_log(covey_system *system, covey_log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report_line_from(&system->logger, level, format, arguments);
    va_end(arguments);
}
