#include "tests/sim/cluster/node.h"

#include <string.h>

#include "lib/address_text.h"
#include "tests/sim/cluster/calls.h"
#include "tests/sim/cluster/sim.h"
#include "tests/sim/cluster/worker.h"

static void forget_process(struct node *node)
{
    node->state = NODE_DOWN;
    node->system = NULL;
    node->ready_at = 0;
    list_init(&node->calls);
    list_init(&node->instances);
    list_init(&node->outranked);
}

void node_prepare(struct node *node, struct sim *sim, struct host *host, const char *seeds)
{
    *node = (struct node){
        .sim = sim,
        .host = host,
        .cluster = {.keys = CLUSTER_KEY, .seeds = seeds, .state_dir = "state"},
    };
    host->user = node;
    forget_process(node);
}

static void write_log(void *context, covey_log_level level, const char *line)
{
    const struct host *host = context;
    world_note(host->world, level >= COVEY_LOG_ERROR ? TIMELINE : DETAIL, host, "log: %s", line);
}

/* The ledger tells the actors' story, and what every node reports would drown the rest. */
static enum verbosity verbosity_of(covey_event_kind kind)
{
    switch (kind) {
    case COVEY_EVENT_ACTOR_STARTED:
    case COVEY_EVENT_ACTOR_STOPPED:
    case COVEY_EVENT_ACTOR_RESTARTED:
    case COVEY_EVENT_DEAD_LETTER:
    case COVEY_EVENT_MAIL_MAY_BE_LOST:
    case COVEY_EVENT_NODE_JOINED:
    case COVEY_EVENT_NODE_SUSPECT:
        return DETAIL;
    default:
        return TIMELINE;
    }
}

static void note_event(const struct node *node, const covey_event *event)
{
    const struct world *world = node->host->world;
    world_note(world, verbosity_of(event->kind), node->host, "%s%s%s%s%s%s%s",
               covey_event_name(event->kind), *event->name != '\0' ? " " : "", event->name,
               *event->node != '\0' ? " " : "", event->node, *event->message != '\0' ? ": " : "",
               event->message);
}

static void on_event(covey_system *system, const covey_event *event, void *context)
{
    (void)system;
    struct node *node = context;
    struct sim *sim = node->sim;
    REQUIRE(sim, (unsigned)event->kind < EVENT_KINDS);
    node->events[event->kind]++;
    world_absorb(&sim->world, event->kind);
    note_event(node, event);
    switch (event->kind) {
    case COVEY_EVENT_READY:
        node->ready_at = sim->world.now;
        break;
    case COVEY_EVENT_NAMES_MAY_BE_LOST:
        sim->ledger.warned_at = sim->world.now;
        break;
    case COVEY_EVENT_WITNESSES_CHANGED:
        sim_mark(node, MOMENT_SEATS_CHANGED);
        break;
    case COVEY_EVENT_NODE_DEAD:
        sim_mark(node, MOMENT_NODE_LOST);
        break;
    case COVEY_EVENT_EVICTED:
        sim_mark(node, MOMENT_EVICTED);
        break;
    default:
        break;
    }
}

/* ---- Going down gracefully ---- */

static void exit_process(void *context)
{
    struct node *node = context;
    struct host *host = node->host;
    if (!list_is_empty(&node->calls))
        world_fail(host->world, "%s shut down and left a call unanswered", host->name);
    if (!list_is_empty(&node->instances))
        world_fail(host->world, "%s shut down and skipped a post_stop", host->name);
    if (host->arena.bytes != 0)
        world_fail(host->world, "%s shut down and leaked %zu bytes", host->name, host->arena.bytes);
    world_note(host->world, TIMELINE, host, "has shut down");
    host_kill(host, KILLED);
    forget_process(node);
}

static void exit_once_closed(void *context)
{
    struct node *node = context;
    if (node->host->io.state == IO_FREE)
        exit_process(node);
    else
        host_later(node->host, 10 * MILLISECOND, exit_once_closed, node);
}

static void destroy_system(void *context)
{
    struct node *node = context;
    node->state = NODE_LEAVING;
    if (node->system != NULL)
        covey_destroy(node->system);
    node->system = NULL;
    host_later(node->host, 0, exit_once_closed, node);
}

static void has_shut_down(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    (void)result;
    struct node *node = context;
    host_later(node->host, 0, destroy_system, node);
}

void node_leave(struct node *node)
{
    world_note(node->host->world, TIMELINE, node->host, "LEAVES");
    node->state = NODE_LEAVING;
    REQUIRE(node->sim, covey_shutdown(node->system, has_shut_down, node) == COVEY_OK);
}

/* ---- Starting and crashing ---- */

static covey_status create_system(struct node *node, char error[COVEY_ERROR_TEXT_SIZE])
{
    struct host *host = node->host;
    covey_cluster_options cluster = node->cluster;
    cluster.bind = node->address;
    if (cluster.diskless)
        cluster.state_dir = NULL;
    const covey_options options = {
        .loop = host_loop(host),
        .cluster = &cluster,
        .allocator = {host->arena.heap.resize, host->arena.heap.context},
        .logger = {write_log, host},
        .limits = node->limits,
    };
    covey_system *system = NULL;
    covey_status status = covey_create(&options, &system, error);
    if (status != COVEY_OK)
        return status;
    node->system = system;
    status = worker_register(node);
    return status == COVEY_OK ? covey_subscribe(system, on_event, node) : status;
}

void node_start(struct node *node)
{
    struct host *host = node->host;
    REQUIRE(node->sim, node->state == NODE_DOWN);
    world_note(host->world, TIMELINE, host, "STARTS %s",
               host->disk.has_file ? "from its state file" : "afresh");
    host_power_on(host);
    memcpy(node->address, address_text(&host->address).text, sizeof node->address);
    node->state = NODE_UP;

    char error[COVEY_ERROR_TEXT_SIZE] = "";
    covey_status status = create_system(node, error);
    if (status == COVEY_NO_MEMORY && host->arena.failing_request != 0)
        destroy_system(node);
    else if (status != COVEY_OK)
        world_fail(host->world, "%s cannot start: %s: %s", host->name, covey_status_name(status),
                   error);
}

void node_crash(struct node *node, enum death death)
{
    world_note(node->host->world, TIMELINE, node->host,
               death == KILLED ? "IS KILLED" : "LOSES POWER");
    ledger_bury(node);
    calls_abandon(node);
    host_kill(node->host, death);
    forget_process(node);
}

void node_restart(struct node *node, enum death death)
{
    node_crash(node, death);
    node_start(node);
}

void node_wipe_disk(struct node *node)
{
    world_note(node->host->world, TIMELINE, node->host, "LOSES ITS STATE FILE");
    node->host->disk.has_file = false;
    node->sim->ledger.disks_failed = true;
}

/* ---- Questions ---- */

unsigned node_count_lapses(const struct node *node)
{
    return node->host->process + node->events[COVEY_EVENT_EVICTED];
}

bool node_can_call(const struct node *node)
{
    return node->state == NODE_UP && !host_is_paused(node->host);
}

covey_health node_health(const struct node *node)
{
    covey_health health;
    REQUIRE(node->sim, covey_get_health(node->system, &health) == COVEY_OK);
    return health;
}

bool node_serves(const struct node *node)
{
    covey_health health = node_health(node);
    return health.ready && health.quorum;
}

bool node_counts_as_witness(const struct node *observer, const struct node *node)
{
    covey_health health = node_health(observer);
    for (uint32_t i = 0; i < health.witness_count; i++)
        if (strcmp(health.witnesses[i], node->address) == 0)
            return true;
    return false;
}

bool node_complains_of(const struct node *node, const char *words)
{
    covey_health health = node_health(node);
    return strstr(health.problems, words) != NULL;
}

static void tally_member(const covey_member_info *member, void *context)
{
    size_t *counts = context;
    counts[member->state]++;
}

size_t node_count_members(const struct node *node, covey_member_state state)
{
    size_t counts[COVEY_MEMBER_DEAD + 1] = {0};
    covey_status status = covey_each_member(node->system, tally_member, counts);
    REQUIRE(node->sim, status == COVEY_OK || status == COVEY_NO_MEMORY);
    return counts[state];
}
