#include "tests/sim/random/schedule.h"

#include "tests/sim/cluster/settle.h"

#define CONVERGENCE_LIMIT (60 * LEASE)

enum {
    ALL_MOMENTS = (1U << MOMENT_COUNT) - 1
};

size_t schedule_draw(struct schedule *schedule, const uint8_t *odds, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += odds[i];
    if (total == 0)
        return count;
    size_t index = 0;
    for (size_t ticket = world_pick(&schedule->sim->world, total); ticket >= odds[index]; index++)
        ticket -= odds[index];
    return index;
}

struct name *schedule_pick_name(struct schedule *schedule)
{
    return schedule->names[world_pick(&schedule->sim->world, schedule->name_count)];
}

void schedule_thin_out(struct world *world, uint8_t *odds, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (world_chance(world, 30))
            odds[i] = 0;
}

void schedule_draw_nodes(struct schedule *schedule, size_t count, size_t founders)
{
    static const uint64_t rates[] = {950, 950, 990, TRUE_RATE, 1010, 1050, 1050};
    struct sim *sim = schedule->sim;
    struct world *world = &sim->world;
    schedule->founders = founders;
    sim_add_nodes(sim, count, founders);
    EACH_NODE(node, sim) {
        node->host->clock_rate = rates[world_pick(world, COUNT_OF(rates))];
        if (node == sim->nodes || world_chance(world, 40))
            node->cluster.roles = SCARCE_ROLE;
        if (node->host->index >= founders && world_chance(world, 10))
            node->cluster.duty = COVEY_DUTY_NEVER_WITNESS;
        else if (node->host->index >= 2 && world_chance(world, 5))
            node->cluster.duty = COVEY_DUTY_WITNESS_ONLY;
        if (count <= 16)
            world_note(world, TIMELINE, node->host, "clock rate %.2f, duty %d, roles \"%s\"%s",
                       (double)node->host->clock_rate / TRUE_RATE, node->cluster.duty,
                       node->cluster.roles != NULL ? node->cluster.roles : "",
                       node->host->index < founders ? ", a founder" : "");
    }
}

size_t schedule_draw_founders(struct schedule *schedule, size_t nodes)
{
    size_t most = (size_t)min_u64(nodes, FOUNDERS_MAX);
    struct world *world = &schedule->sim->world;
    return world_chance(world, 60) ? most : 1 + world_pick(world, most);
}

static void start_nodes(struct schedule *schedule, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        node_start(&schedule->sim->nodes[i]);
        if (i < FOUNDERS_MAX && world_chance(&schedule->sim->world, 30))
            sim_run_for(schedule->sim, world_between(&schedule->sim->world, 0, LEASE / 4));
    }
}

void schedule_boot(struct schedule *schedule, size_t count)
{
    start_nodes(schedule, count);
    if (schedule->careful || world_chance(&schedule->sim->world, 80))
        settle_converge(schedule->sim, CONVERGENCE_LIMIT);
}

void schedule_begin(struct schedule *schedule)
{
    schedule->is_running = true;
    workload_begin(schedule);
    faults_begin(schedule);
}

void schedule_halt(struct schedule *schedule)
{
    struct sim *sim = schedule->sim;
    schedule->is_running = false;
    sim->on_moment = NULL;
    agenda_cancel(&sim->world.agenda, &schedule->next_fault);
    agenda_cancel(&sim->world.agenda, &schedule->next_deed);
}

void schedule_run(struct schedule *schedule)
{
    schedule_begin(schedule);
    sim_run_for(schedule->sim, world_between(&schedule->sim->world, 4 * LEASE, 9 * LEASE));
    schedule_halt(schedule);
}

void schedule_conclude(struct schedule *schedule)
{
    world_note(&schedule->sim->world, TIMELINE, NULL, "THE FAULTS ARE OVER");
    EACH_NODE(node, schedule->sim)
        node->host->arena.failing_request = 0;
    settle_repair(schedule->sim);
    settle_converge(schedule->sim, CONVERGENCE_LIMIT);
    settle_exercise(schedule->sim);
}

void schedule_play(struct sim *sim, size_t nodes)
{
    static const uint8_t size_odds[] = {[2] = 12, [3] = 36, [4] = 20, [5] = 24, [6] = 4, [7] = 4};
    static const char *const names[] = {"ant", "bee", "cat", "dog", "elk", "fox"};
    struct world *world = &sim->world;
    struct schedule *schedule = world_alloc(world, sizeof *schedule);
    *schedule = (struct schedule){
        .sim = sim,
        .deeds = {[DEED_SPAWN] = 10,
                  [DEED_RACE] = 6,
                  [DEED_SINGLETON] = 4,
                  [DEED_STOP] = 6,
                  [DEED_RESOLVE] = 3,
                  [DEED_MAIL] = 8,
                  [DEED_ASK] = 4,
                  [DEED_SAVE] = 8,
                  [DEED_FAIL] = 2,
                  [DEED_RELEASE] = 1},
        .ambush_moments = ALL_MOMENTS,
    };
    schedule_thin_out(world, schedule->deeds, DEED_COUNT);
    schedule->fault_gap = world_between(world, LEASE / 2, 2 * LEASE);
    schedule->deed_gap = world_between(world, LEASE / 5, LEASE / 2);
    schedule->name_count = 1 + world_pick(world, COUNT_OF(names));
    for (size_t i = 0; i < schedule->name_count; i++)
        schedule->names[i] = ledger_name(&sim->ledger, names[i]);

    const struct family *family = families_draw(schedule);
    size_t drawn_nodes = schedule_draw(schedule, size_odds, COUNT_OF(size_odds));
    if (nodes == 0)
        nodes = drawn_nodes;
    world_note(world, TIMELINE, NULL, "a schedule of the family \"%s\", on %zu nodes", family->name,
               nodes);
    family->play(schedule, nodes);
}
