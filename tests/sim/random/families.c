/* The kinds of random schedule, and how often each is drawn. */
#include <string.h>

#include "tests/sim/cluster/calls.h"
#include "tests/sim/random/schedule.h"

static void add_network_faults(struct schedule *schedule)
{
    static const uint8_t odds[FAULT_COUNT] = {
        [FAULT_HEAL] = 12,   [FAULT_SPLIT] = 10,       [FAULT_ISOLATE] = 6,  [FAULT_CUT] = 4,
        [FAULT_ONE_WAY] = 4, [FAULT_ONE_PROTOCOL] = 2, [FAULT_BLACKOUT] = 2, [FAULT_LAG] = 3,
        [FAULT_WEATHER] = 4, [FAULT_RESET] = 2,        [FAULT_PAUSE] = 5,    [FAULT_STALL] = 2,
        [FAULT_AMBUSH] = 10, [FAULT_CLOCK_STEP] = 2,
    };
    memcpy(schedule->faults, odds, sizeof odds);
    schedule_thin_out(&schedule->sim->world, schedule->faults, FAULT_COUNT);
}

/* ---- Families in which every promise holds ---- */

static void play_partitions(struct schedule *schedule, size_t nodes)
{
    schedule_draw_nodes(schedule, nodes, schedule_draw_founders(schedule, nodes));
    add_network_faults(schedule);
    schedule_boot(schedule, nodes);
    schedule_run(schedule);
    schedule_conclude(schedule);
}

static void play_crashes(struct schedule *schedule, size_t nodes)
{
    schedule_draw_nodes(schedule, nodes, schedule_draw_founders(schedule, nodes));
    add_network_faults(schedule);
    schedule->careful = true;
    schedule->faults[FAULT_CRASH] = 16;
    schedule->faults[FAULT_LEAVE] = 5;
    schedule->faults[FAULT_WIPE] = 2;
    schedule->faults[FAULT_BAD_DISK] = 2;
    schedule->faults[FAULT_NO_MEMORY] = 2;
    schedule_boot(schedule, nodes);
    schedule_run(schedule);
    schedule_conclude(schedule);
}

static void play_seat_changes(struct schedule *schedule, size_t nodes)
{
    struct world *world = &schedule->sim->world;
    size_t founders = 1 + world_pick(world, (size_t)min_u64(nodes - 1, 3));
    schedule_draw_nodes(schedule, nodes, founders);
    add_network_faults(schedule);
    schedule->careful = world_chance(world, 70);
    schedule->faults[FAULT_JOIN] = 20;
    schedule->faults[FAULT_LEAVE] = 14;
    schedule->faults[FAULT_AMBUSH] = 30;
    schedule->faults[FAULT_CRASH] = 4;
    schedule->faults[FAULT_BAD_DISK] = 3;
    schedule->ambush_moments = 1U << MOMENT_STORING | 1U << MOMENT_SEATS_CHANGED;
    schedule_boot(schedule, founders);
    schedule_run(schedule);
    schedule_conclude(schedule);
}

/* Any node restarts at any time, so names may be lost; but never without a warning. */
static void play_restarts(struct schedule *schedule, size_t nodes)
{
    schedule_draw_nodes(schedule, nodes, schedule_draw_founders(schedule, nodes));
    add_network_faults(schedule);
    schedule->faults[FAULT_CRASH] = 25;
    schedule->faults[FAULT_POWER_CUT] = 3;
    schedule->faults[FAULT_LEAVE] = 4;
    schedule->faults[FAULT_WIPE] = 3;
    schedule->faults[FAULT_BAD_DISK] = 2;
    schedule_boot(schedule, nodes);
    schedule_run(schedule);
    schedule_conclude(schedule);
}

static void play_diskless(struct schedule *schedule, size_t nodes)
{
    schedule_draw_nodes(schedule, nodes, (size_t)min_u64(nodes, FOUNDERS_MAX));
    EACH_NODE(node, schedule->sim)
        node->cluster.diskless = true;
    schedule->sim->ledger.disks_failed = true;
    add_network_faults(schedule);
    schedule->careful = world_chance(&schedule->sim->world, 60);
    schedule->faults[FAULT_CRASH] = 20;
    schedule->faults[FAULT_LEAVE] = 4;
    schedule_boot(schedule, nodes);
    schedule_run(schedule);
    schedule_conclude(schedule);
    EACH_NODE(node, schedule->sim)
        REQUIRE(schedule->sim, node->host->disk.stores == 0);
}

static void play_blackouts(struct schedule *schedule, size_t nodes)
{
    struct sim *sim = schedule->sim;
    struct world *world = &sim->world;
    schedule_draw_nodes(schedule, nodes, (size_t)min_u64(nodes, FOUNDERS_MAX));
    schedule->careful = true;
    schedule->faults[FAULT_CLOCK_STEP] = 1;
    schedule_boot(schedule, nodes);
    schedule_begin(schedule);
    for (unsigned i = 0; i < 2; i++) {
        sim_run_for(sim, world_between(world, LEASE, 2 * LEASE));
        network_black_out(world);
        sim_run_for(sim, world_between(world, 0, 3 * LEASE));
        network_heal(world);
    }
    schedule_halt(schedule);
    schedule_conclude(schedule);
    /* Of two seats the older is a quorum by itself, and rightly evicts the other. */
    if (nodes > 2 && sim_count_events(sim, COVEY_EVENT_EVICTED) > 0)
        world_fail(world, "a blackout evicts a healthy node");
}

static void strike(struct node *victim)
{
    struct world *world = victim->host->world;
    size_t blow = world_pick(world, 4);
    if (blow == 0)
        node_crash(victim, POWER_LOST);
    else if (blow == 1)
        host_pause(victim->host, 6 * LEASE);
    else
        EACH_NODE(other, victim->sim)
            network_block(blow == 2 ? other->host : victim->host,
                          blow == 2 ? victim->host : other->host, ALL_PROTOCOLS);
}

/* The others must take over from a node that is dead, frozen, deaf or mute, while it still is. */
static void play_takeover(struct schedule *schedule, size_t nodes)
{
    struct sim *sim = schedule->sim;
    schedule_draw_nodes(schedule, nodes, (size_t)min_u64(nodes, FOUNDERS_MAX));
    EACH_NODE(node, sim)
        node->cluster.roles = SCARCE_ROLE;
    schedule->careful = true;
    schedule_boot(schedule, nodes);
    schedule_begin(schedule);
    sim_run_for(sim, world_between(&sim->world, 2 * LEASE, 3 * LEASE));
    struct node *victim = &sim->nodes[nodes == 2 ? 1 : world_pick(&sim->world, nodes)];
    strike(victim);
    schedule_halt(schedule);
    sim->faults_are_over = true;
    sim_run_for(sim, 5 * LEASE);
    for (size_t i = 0; i < schedule->name_count; i++) {
        const struct name *name = schedule->names[i];
        const struct instance *instance = name_instance(name);
        if (name_promised_at(name) != 0 && (instance == NULL || instance->node == victim))
            world_fail(&sim->world, "an actor is lost: nobody takes %s over", name->text);
    }
    schedule_conclude(schedule);
}

/* ---- Families that outlast the time for which stops and evictions are remembered ---- */

static void play_slow_days(struct schedule *schedule, size_t nodes)
{
    struct sim *sim = schedule->sim;
    size_t founders = schedule_draw_founders(schedule, nodes);
    schedule_draw_nodes(schedule, nodes, founders);
    add_network_faults(schedule);
    schedule->careful = world_chance(&sim->world, 70);
    schedule->faults[FAULT_HEAL] = 25;
    schedule->faults[FAULT_CRASH] = 25;
    schedule->faults[FAULT_JOIN] = 12;
    schedule->faults[FAULT_LEAVE] = 5;
    schedule->deeds[DEED_STOP] = 12;
    schedule->deeds[DEED_RELEASE] = 8;
    schedule->fault_gap = 10 * LEASE;
    schedule_boot(schedule, founders);
    schedule_begin(schedule);
    sim_run_for(sim, 4 * LEASE);
    schedule->deed_gap = 10 * LEASE;
    sim_run_for(sim, world_between(&sim->world, RETENTION, 2 * RETENTION));
    schedule_halt(schedule);
    schedule_conclude(schedule);
}

static void hold_split(struct sim *sim, uint64_t side, uint64_t duration, bool flaps)
{
    struct world *world = &sim->world;
    for (uint64_t end = world->now + duration; world->now < end;) {
        network_heal(world);
        network_split(world, side);
        sim_run_for(sim, flaps ? world_between(world, LEASE / 2, 3 * LEASE) : duration);
        if (flaps) {
            network_black_out(world);
            sim_run_for(sim, world_between(world, LEASE / 2, 2 * LEASE));
        }
    }
}

/* One split lasts, perhaps on a flapping network, and a node may restart just before it heals. */
static void play_long_split(struct schedule *schedule, size_t nodes)
{
    struct sim *sim = schedule->sim;
    struct world *world = &sim->world;
    schedule_draw_nodes(schedule, nodes, schedule_draw_founders(schedule, nodes));
    schedule->careful = true;
    schedule->deeds[DEED_STOP] = 12;
    schedule_boot(schedule, nodes);
    schedule_begin(schedule);
    sim_run_for(sim, 3 * LEASE);

    struct node *outcast = &sim->nodes[world_pick(world, nodes)];
    uint64_t side = UINT64_C(1) << outcast->host->index % 64;
    side |= UINT64_C(1) << world_pick(world, 2 * nodes) % 64;
    hold_split(sim, side, 4 * LEASE, false);
    schedule->deed_gap = 20 * LEASE;
    bool flaps = world_chance(world, 35);
    hold_split(sim, side, world_between(world, RETENTION / 4, (flaps ? 3 : 2) * RETENTION), flaps);
    if (world_chance(world, 50)) {
        node_restart(outcast, KILLED);
        sim_run_for(sim, world_between(world, 0, 3 * LEASE));
    }
    network_heal(world);
    sim_run_for(sim, world_between(world, 0, 2 * LEASE));
    schedule_halt(schedule);
    schedule_conclude(schedule);
}

/* ---- Families in which a name may run twice, but only until the network heals ---- */

static void play_keep_serving(struct schedule *schedule, size_t nodes)
{
    schedule_draw_nodes(schedule, nodes, schedule_draw_founders(schedule, nodes));
    EACH_NODE(node, schedule->sim)
        node->cluster.keep_serving = true;
    schedule->sim->ledger.split_brain = true;
    add_network_faults(schedule);
    schedule->careful = true;
    schedule_boot(schedule, nodes);
    schedule_run(schedule);
    schedule_conclude(schedule);
}

/* Keeps the network as it is, so that the two sides stay apart. */
static void run_apart(struct schedule *schedule)
{
    memset(schedule->faults, 0, sizeof schedule->faults);
    schedule->faults[FAULT_WEATHER] = 1;
    schedule->faults[FAULT_CLOCK_STEP] = 1;
    schedule_run(schedule);
}

/* The founder has no seed but itself, and loses its state file behind a partition. */
static void play_founded_apart(struct schedule *schedule, size_t nodes)
{
    struct sim *sim = schedule->sim;
    schedule_draw_nodes(schedule, nodes, 1);
    schedule->careful = true;
    schedule_boot(schedule, nodes);
    sim_run_for(sim, 2 * LEASE);
    sim->ledger.split_brain = true;
    network_split(&sim->world, 1 | (random_u64(&sim->world.random) & ~UINT64_C(7)));
    node_crash(sim->nodes, POWER_LOST);
    node_wipe_disk(sim->nodes);
    node_start(sim->nodes);
    run_apart(schedule);
    schedule_conclude(schedule);
}

/* An operator on one side of a partition declares the other side dead. */
static void play_mistaken_down(struct schedule *schedule, size_t nodes)
{
    struct sim *sim = schedule->sim;
    schedule_draw_nodes(schedule, nodes, schedule_draw_founders(schedule, nodes));
    schedule->careful = true;
    schedule_boot(schedule, nodes);
    sim->ledger.split_brain = true;
    uint64_t side = 1 | (random_u64(&sim->world.random) & ~UINT64_C(2));
    network_split(&sim->world, side);
    EACH_NODE(node, sim)
        if ((side >> node->host->index % 64 & 1) == 0)
            call_down(sim->nodes, node->address);
    run_apart(schedule);
    schedule_conclude(schedule);
}

static const struct family families[] = {
    {"partitions", 22, play_partitions},      {"crashes", 22, play_crashes},
    {"seat changes", 20, play_seat_changes},  {"restarts", 14, play_restarts},
    {"diskless", 8, play_diskless},           {"blackouts", 4, play_blackouts},
    {"takeover", 4, play_takeover},           {"slow days", 2, play_slow_days},
    {"long split", 2, play_long_split},       {"keep_serving", 4, play_keep_serving},
    {"founded apart", 3, play_founded_apart}, {"mistaken down", 3, play_mistaken_down},
};

const struct family *families_draw(struct schedule *schedule)
{
    uint8_t odds[COUNT_OF(families)];
    for (size_t i = 0; i < COUNT_OF(families); i++)
        odds[i] = families[i].odds;
    return &families[schedule_draw(schedule, odds, COUNT_OF(odds))];
}
