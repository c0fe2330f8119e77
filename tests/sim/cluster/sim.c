#include "tests/sim/cluster/sim.h"

#include "lib/address_text.h"

static void after_turn(struct host *host)
{
    ledger_audit(host->user);
}

static void on_store(struct host *host)
{
    sim_mark(host->user, MOMENT_STORING);
}

void sim_add_nodes(struct sim *sim, size_t count, size_t founders)
{
    struct world *world = &sim->world;
    world_add_hosts(world, count);
    world->after_turn = after_turn;
    world->on_store = on_store;
    sim->nodes = world_alloc(world, count * sizeof *sim->nodes);
    sim->node_count = count;
    const char *seeds = sim_seed_list(sim, 0, founders);
    for (size_t i = 0; i < count; i++)
        node_prepare(&sim->nodes[i], sim, &world->hosts[i], seeds);
}

const char *sim_seed_list(struct sim *sim, size_t first, size_t count)
{
    const char *list = "";
    for (size_t i = first; i < first + count; i++)
        list = world_text(&sim->world, "%s%s%s", list, i > first ? "," : "",
                          address_text(&sim->world.hosts[i].address).text);
    return list;
}

/* The steps grow with the wait: a short one is timed closely, and a long one stays cheap. */
void sim_wait_more(struct sim *sim, uint64_t start, uint64_t limit, const char *condition)
{
    uint64_t waited = sim->world.now - start;
    if (waited >= limit)
        world_fail(&sim->world, "waited %.3f s in vain for: %s", (double)waited / SECOND,
                   condition);
    sim_run_for(sim, min_u64(MILLISECOND + waited / 16, limit - waited));
}

void sim_start_stopped_nodes(struct sim *sim)
{
    EACH_NODE(node, sim)
        if (node->state == NODE_DOWN)
            node_start(node);
}

void sim_run_for(struct sim *sim, uint64_t duration)
{
    world_run_for(&sim->world, duration);
}

void sim_mark(struct node *node, enum moment moment)
{
    struct sim *sim = node->sim;
    if (sim->on_moment != NULL)
        sim->on_moment(sim->moment_context, node, moment);
}

struct node *sim_pick_caller(struct sim *sim)
{
    size_t first = world_pick(&sim->world, sim->node_count);
    for (size_t i = 0; i < sim->node_count; i++) {
        struct node *node = &sim->nodes[(first + i) % sim->node_count];
        if (node_can_call(node))
            return node;
    }
    return NULL;
}

unsigned sim_count_events(const struct sim *sim, covey_event_kind kind)
{
    unsigned count = 0;
    EACH_NODE(node, sim)
        count += node->events[kind];
    return count;
}
