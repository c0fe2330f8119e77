/* Creating, driving and freeing a system. */
#include "lib/system/system.h"

#include <sodium.h>
#include <stdio.h>
#include <uv.h>

#include "base/random.h"
#include "lib/actors/actor.h"
#include "lib/actors/named.h"
#include "lib/mail/courier.h"
#include "lib/system/call.h"
#include "lib/system/events.h"

enum {
    MIB = 1024 * 1024,
    MESSAGE_BYTES_MAX = 1024 * MIB,
    POOL_BYTES_MAX = 16 * MIB,
    DEFAULT_LEASE_MS = 2000
};

uint64_t system_deadline(covey_system *system, uint32_t timeout_ms)
{
    if (timeout_ms == COVEY_FOREVER)
        return NEVER;
    return io_now(system->io) + or_default(timeout_ms, DEFAULT_TIMEOUT_MS) * MILLISECOND;
}

covey_status system_shutting_down(covey_system *system)
{
    return fail(&system->error, COVEY_SHUTTING_DOWN, "the system is shutting down");
}

covey_status system_not_clustered(covey_system *system)
{
    if (system->stage >= STAGE_CLOSING)
        return system_shutting_down(system);
    return fail(&system->error, COVEY_CLUSTERING_DISABLED,
                "the system was created without cluster options");
}

covey_status system_slots_error(covey_system *system, covey_status status,
                                const struct slots *slots, const char *limit)
{
    if (status == COVEY_NO_MEMORY)
        return system_no_memory(system);
    return fail(&system->error, status, "this node has reached its limit of %u %s", slots->limit,
                limit);
}

covey_status system_new_item(covey_system *system, struct slots *slots, const char *limit,
                             size_t size, void **item, uint64_t *id)
{
    *item = heap_alloc(&system->heap, size);
    const covey_status status = *item == NULL ? COVEY_NO_MEMORY : slots_add(slots, *item, id);
    if (status != COVEY_OK) {
        heap_free(&system->heap, *item);
        (void)system_slots_error(system, status, slots, limit);
    }
    return status;
}

const char *covey_last_error(const covey_system *system)
{
    return system->error.text;
}

static covey_limits limits_or_defaults(const covey_limits *given)
{
    return (covey_limits){
        .actors = or_default(given->actors, SLOTS_MAX),
        .members = or_default(given->members, 2048),
        .names = or_default(given->names, 2 * MIB),
        .calls = or_default(given->calls, MIB),
        .message_bytes = or_default(given->message_bytes, 8 * MIB),
        .link_bytes = or_default(given->link_bytes, 4 * MIB),
        .route_bytes = or_default(given->route_bytes, 4 * MIB),
        .route_wait_ms = or_default(given->route_wait_ms, 30000),
        .mailbox = {or_default(given->mailbox.max_messages, MIB),
                    or_default(given->mailbox.max_bytes, 64 * MIB)},
    };
}

static covey_status check_limits(const covey_limits *limits, struct error *error)
{
    if (limits->actors > SLOTS_MAX || limits->calls > SLOTS_MAX)
        return fail(error, COVEY_INVALID_ARGUMENT, "limits.%s may be at most %d",
                    limits->actors > SLOTS_MAX ? "actors" : "calls", SLOTS_MAX);
    if (limits->message_bytes > MESSAGE_BYTES_MAX)
        return fail(error, COVEY_INVALID_ARGUMENT, "limits.message_bytes may be at most %d",
                    MESSAGE_BYTES_MAX);
    return COVEY_OK;
}

static void init_containers(covey_system *system)
{
    struct post *post = &system->post;
    struct list *const lists[] = {&system->runnable,    &system->lapsed,    &system->due_calls,
                                  &system->spare_calls, &system->listeners, &system->events,
                                  &post->due_routes,    &post->due_inlets,  &post->couriers,
                                  &post->due_couriers};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    const struct heap *heap = &system->heap;
    const covey_limits *limits = &system->limits;
    system->actors = (struct slots){.heap = heap, .limit = limits->actors};
    system->calls = (struct slots){.heap = heap, .limit = limits->calls};
    system->timers = (struct slots){.heap = heap, .limit = SLOTS_MAX};
    system->watches = (struct slots){.heap = heap, .limit = SLOTS_MAX};
    const uint64_t targets = min_u64((uint64_t)limits->names + limits->actors, SLOTS_MAX);
    post->routes = (struct slots){.heap = heap, .limit = (uint32_t)targets};
    post->inlets = (struct slots){.heap = heap, .limit = SLOTS_MAX};
    const uint64_t backlog = min_u64(limits->mailbox.max_bytes, 4 * (uint64_t)limits->route_bytes);
    system->chunks =
        (struct chunk_pool){.heap = heap, .limit = (size_t)min_u64(backlog, POOL_BYTES_MAX)};
}

enum {
    TABLE_COUNT = 8
};

static struct table *table_at(covey_system *system, size_t index)
{
    struct post *post = &system->post;
    struct table *const tables[TABLE_COUNT] = {&system->names,          &system->classes,
                                               &system->spawns,         &system->watches_by_pair,
                                               &post->routes_by_target, &post->inlets_by_channel,
                                               &post->inlets_by_target, &post->couriers_by_system};
    return tables[index];
}

static void free_system(covey_system *system)
{
    if (system->closed_cluster != NULL)
        cluster_free(system->closed_cluster);
    if (system->io != NULL)
        io_free(system->io);
    classes_free(system);
    events_free(system);
    calls_free_spares(system);
    chunk_pool_empty(&system->chunks);
    inbox_free(&system->inbox);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        table_free(table_at(system, i));
    struct slots *const slots[] = {&system->actors,  &system->calls,       &system->timers,
                                   &system->watches, &system->post.routes, &system->post.inlets};
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        slots_free(slots[i]);
    const struct heap heap = system->heap;
    heap_free(&heap, system);
}

static covey_status open_cluster(covey_system *system, const covey_cluster_options *options,
                                 struct error *error)
{
    const struct cluster_setup setup = {.heap = &system->heap,
                                        .io = system->io,
                                        .options = options,
                                        .limits = &system->limits,
                                        .logger = system->logger,
                                        .system = system->id,
                                        .actors = named_directory_actors(system),
                                        .links = courier_link_handler(system)};
    system->no_relocation = options->no_relocation;
    system->lease = or_default(options->lease_ms, DEFAULT_LEASE_MS) * MILLISECOND;
    const covey_status status = cluster_open(&setup, &system->cluster, error);
    if (status == COVEY_OK)
        system->directory = cluster_directory(system->cluster);
    return status;
}

static covey_status open_system(covey_system *system, const covey_options *options,
                                struct error *error)
{
    const struct io_options io_options = {.heap = &system->heap,
                                          .loop = options->loop,
                                          .busy_poll_us = options->busy_poll_us,
                                          .turn = system_turn,
                                          .context = system};
    struct io *io = NULL;
    const int failure = io_open(&io_options, &io);
    if (failure != 0)
        return fail(error, failure == UV_ENOMEM ? COVEY_NO_MEMORY : COVEY_IO_ERROR,
                    "cannot set up the event loop: %s", uv_strerror(failure));
    system->io = io;

    struct random random;
    io_random(io, &random.state, sizeof random.state);
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        if (!table_init(table_at(system, i), &system->heap, random_u64(&random)))
            return fail(error, COVEY_NO_MEMORY, "out of memory");
    }
    /* Drawn apart from the tables' seeds, because every peer sees it. */
    while (system->id == 0) {
        io_random(io, &system->id, sizeof system->id);
        system->id &= SYSTEM_ID_MASK;
    }
    return options->cluster == NULL ? COVEY_OK : open_cluster(system, options->cluster, error);
}

static covey_status create(const covey_options *options, covey_system **created,
                           struct error *error)
{
    const covey_limits limits = limits_or_defaults(&options->limits);
    covey_status status = check_limits(&limits, error);
    if (status != COVEY_OK)
        return status;
    if (sodium_init() < 0)
        return fail(error, COVEY_IO_ERROR, "cannot initialise libsodium");
    const covey_allocator *allocator = &options->allocator;
    const struct heap heap = allocator->resize == NULL
                                 ? heap_system()
                                 : (struct heap){allocator->resize, allocator->context};
    covey_system *system = heap_alloc(&heap, sizeof *system);
    if (system == NULL)
        return fail(error, COVEY_NO_MEMORY, "out of memory");
    *system = (covey_system){.heap = heap,
                             .logger = options->logger,
                             .limits = limits,
                             .passivation = options->passivation,
                             .lease = DEFAULT_LEASE_MS * MILLISECOND};
    init_containers(system);
    inbox_init(&system->inbox, &system->heap);

    status = open_system(system, options, error);
    if (status == COVEY_OK) {
        system_wake(system);
        *created = system;
    } else if (system->io == NULL) {
        free_system(system);
    } else {
        shutdown_close(system);
        covey_destroy(system);
    }
    return status;
}

covey_status covey_create(const covey_options *options, covey_system **system,
                          char error[COVEY_ERROR_TEXT_SIZE])
{
    static const covey_options defaults = {0};
    struct error cause = {""};
    *system = NULL;
    const covey_status status = create(options == NULL ? &defaults : options, system, &cause);
    if (error != NULL)
        (void)snprintf(error, COVEY_ERROR_TEXT_SIZE, "%s", cause.text);
    return status;
}

void system_enter(covey_system *system)
{
    system->depth++;
}

void system_leave(covey_system *system)
{
    if (system->depth == 1 && system->destroyed) {
        /* Nobody else will run a private loop again. */
        if (system->stage != STAGE_CLOSED && io_owns_loop(system->io))
            io_run(system->io);
        if (system->stage == STAGE_CLOSED) {
            free_system(system);
            return;
        }
    }
    system->depth--;
}

void system_closed(void *context)
{
    covey_system *system = context;
    system_enter(system);
    events_deliver(system);
    system->stage = STAGE_CLOSED;
    if (system->shutdown_done != NULL) {
        const covey_result result = {
            .status = system->cut_short ? COVEY_SHUTTING_DOWN : COVEY_OK,
            .message = system->cut_short ? "the system was destroyed before it had shut down" : "",
            .node = ""};
        system->shutdown_done(system, &result, system->shutdown_context);
    }
    system_leave(system);
}

covey_status covey_run(covey_system *system)
{
    if (system->depth != 0)
        return fail(&system->error, COVEY_REFUSED, "the loop is already running");
    system_enter(system);
    if (system->stage != STAGE_CLOSED)
        io_run(system->io);
    system_leave(system);
    return COVEY_OK;
}

int covey_poll_fd(const covey_system *system)
{
    return io_poll_fd(system->io);
}

int covey_poll_timeout_ms(covey_system *system)
{
    return system->stage == STAGE_CLOSED ? 0 : io_poll_timeout_ms(system->io);
}

bool covey_poll(covey_system *system)
{
    if (system->depth != 0 || system->stage == STAGE_CLOSED)
        return system->stage != STAGE_CLOSED;
    system_enter(system);
    io_poll(system->io);
    const bool running = system->stage != STAGE_CLOSED && !system->destroyed;
    system_leave(system);
    return running;
}

void covey_destroy(covey_system *system)
{
    if (system == NULL)
        return;
    system_enter(system);
    system->destroyed = true;
    system->budget = 0;
    system_wake(system);
    system_leave(system);
}
