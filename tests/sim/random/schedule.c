/* The families of random schedules. */
#include "tests/sim/random/schedule.h"

#include <string.h>

#include "tests/sim/cluster/calls.h"
#include "tests/sim/cluster/settle.h"

#define CONVERGENCE_LIMIT (60 * LEASE)

enum {
    ALL_MOMENTS = (1U << MOMENT_COUNT) - 1,
    FOUNDERS_MAX = 5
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

/* ---- The parts of a schedule ---- */

/* A schedule that lacks some kinds of step digs deeper into the rest. The first kind is kept. */
static void thin_out(struct world *world, uint8_t *odds, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (world_chance(world, 30))
            odds[i] = 0;
}

static void draw_nodes(struct schedule *schedule, size_t count, size_t founders)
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

static size_t draw_founders(struct schedule *schedule, size_t nodes)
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

/* Mostly waits for the cluster to form, but sometimes lets the faults hit the founding. */
static void boot(struct schedule *schedule, size_t count)
{
    start_nodes(schedule, count);
    if (schedule->careful || world_chance(&schedule->sim->world, 80))
        settle_converge(schedule->sim, CONVERGENCE_LIMIT);
}

static void begin(struct schedule *schedule)
{
    schedule->is_running = true;
    workload_begin(schedule);
    faults_begin(schedule);
}

static void halt(struct schedule *schedule)
{
    struct sim *sim = schedule->sim;
    schedule->is_running = false;
    sim->on_moment = NULL;
    agenda_cancel(&sim->world.agenda, &schedule->next_fault);
    agenda_cancel(&sim->world.agenda, &schedule->next_deed);
}

static void run(struct schedule *schedule)
{
    begin(schedule);
    sim_run_for(schedule->sim, world_between(&schedule->sim->world, 4 * LEASE, 9 * LEASE));
    halt(schedule);
}

static void conclude(struct schedule *schedule)
{
    world_note(&schedule->sim->world, TIMELINE, NULL, "THE FAULTS ARE OVER");
    EACH_NODE(node, schedule->sim)
        node->host->arena.failing_request = 0;
    settle_repair(schedule->sim);
    settle_converge(schedule->sim, CONVERGENCE_LIMIT);
    settle_exercise(schedule->sim);
}

static void add_network_faults(struct schedule *schedule)
{
    static const uint8_t odds[FAULT_COUNT] = {
        [FAULT_HEAL] = 12,   [FAULT_SPLIT] = 10,       [FAULT_ISOLATE] = 6,  [FAULT_CUT] = 4,
        [FAULT_ONE_WAY] = 4, [FAULT_ONE_PROTOCOL] = 2, [FAULT_BLACKOUT] = 2, [FAULT_LAG] = 3,
        [FAULT_WEATHER] = 4, [FAULT_RESET] = 2,        [FAULT_PAUSE] = 5,    [FAULT_STALL] = 2,
        [FAULT_AMBUSH] = 10, [FAULT_CLOCK_STEP] = 2,
    };
    memcpy(schedule->faults, odds, sizeof odds);
    thin_out(&schedule->sim->world, schedule->faults, FAULT_COUNT);
}

/* ---- Families in which every promise holds ---- */

static void play_partitions(struct schedule *schedule, size_t nodes)
{
    draw_nodes(schedule, nodes, draw_founders(schedule, nodes));
    add_network_faults(schedule);
    boot(schedule, nodes);
    run(schedule);
    conclude(schedule);
}

static void play_crashes(struct schedule *schedule, size_t nodes)
{
    draw_nodes(schedule, nodes, draw_founders(schedule, nodes));
    add_network_faults(schedule);
    schedule->careful = true;
    schedule->faults[FAULT_CRASH] = 16;
    schedule->faults[FAULT_LEAVE] = 5;
    schedule->faults[FAULT_WIPE] = 2;
    schedule->faults[FAULT_BAD_DISK] = 2;
    schedule->faults[FAULT_NO_MEMORY] = 2;
    boot(schedule, nodes);
    run(schedule);
    conclude(schedule);
}

static void play_seat_changes(struct schedule *schedule, size_t nodes)
{
    struct world *world = &schedule->sim->world;
    size_t founders = 1 + world_pick(world, (size_t)min_u64(nodes - 1, 3));
    draw_nodes(schedule, nodes, founders);
    add_network_faults(schedule);
    schedule->careful = world_chance(world, 70);
    schedule->faults[FAULT_JOIN] = 20;
    schedule->faults[FAULT_LEAVE] = 14;
    schedule->faults[FAULT_AMBUSH] = 30;
    schedule->faults[FAULT_CRASH] = 4;
    schedule->faults[FAULT_BAD_DISK] = 3;
    schedule->ambush_moments = 1U << MOMENT_STORING | 1U << MOMENT_SEATS_CHANGED;
    boot(schedule, founders);
    run(schedule);
    conclude(schedule);
}

/* Any node restarts at any time, so names may be lost; but never without a warning. */
static void play_restarts(struct schedule *schedule, size_t nodes)
{
    draw_nodes(schedule, nodes, draw_founders(schedule, nodes));
    add_network_faults(schedule);
    schedule->faults[FAULT_CRASH] = 25;
    schedule->faults[FAULT_POWER_CUT] = 3;
    schedule->faults[FAULT_LEAVE] = 4;
    schedule->faults[FAULT_WIPE] = 3;
    schedule->faults[FAULT_BAD_DISK] = 2;
    boot(schedule, nodes);
    run(schedule);
    conclude(schedule);
}

static void play_diskless(struct schedule *schedule, size_t nodes)
{
    draw_nodes(schedule, nodes, (size_t)min_u64(nodes, FOUNDERS_MAX));
    EACH_NODE(node, schedule->sim)
        node->cluster.diskless = true;
    schedule->sim->ledger.disks_failed = true;
    add_network_faults(schedule);
    schedule->careful = world_chance(&schedule->sim->world, 60);
    schedule->faults[FAULT_CRASH] = 20;
    schedule->faults[FAULT_LEAVE] = 4;
    boot(schedule, nodes);
    run(schedule);
    conclude(schedule);
    EACH_NODE(node, schedule->sim)
        REQUIRE(schedule->sim, node->host->disk.stores == 0);
}

static void play_blackouts(struct schedule *schedule, size_t nodes)
{
    struct sim *sim = schedule->sim;
    struct world *world = &sim->world;
    draw_nodes(schedule, nodes, (size_t)min_u64(nodes, FOUNDERS_MAX));
    schedule->careful = true;
    schedule->faults[FAULT_CLOCK_STEP] = 1;
    boot(schedule, nodes);
    begin(schedule);
    for (unsigned i = 0; i < 2; i++) {
        sim_run_for(sim, world_between(world, LEASE, 2 * LEASE));
        network_black_out(world);
        sim_run_for(sim, world_between(world, 0, 3 * LEASE));
        network_heal(world);
    }
    halt(schedule);
    conclude(schedule);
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
    draw_nodes(schedule, nodes, (size_t)min_u64(nodes, FOUNDERS_MAX));
    EACH_NODE(node, sim)
        node->cluster.roles = SCARCE_ROLE;
    schedule->careful = true;
    boot(schedule, nodes);
    begin(schedule);
    sim_run_for(sim, world_between(&sim->world, 2 * LEASE, 3 * LEASE));
    struct node *victim = &sim->nodes[nodes == 2 ? 1 : world_pick(&sim->world, nodes)];
    strike(victim);
    halt(schedule);
    sim->faults_are_over = true;
    sim_run_for(sim, 5 * LEASE);
    for (size_t i = 0; i < schedule->name_count; i++) {
        const struct name *name = schedule->names[i];
        const struct instance *instance = name_instance(name);
        if (name_promised_at(name) != 0 && (instance == NULL || instance->node == victim))
            world_fail(&sim->world, "an actor is lost: nobody takes %s over", name->text);
    }
    conclude(schedule);
}

/* ---- Families that outlast the time for which stops and evictions are remembered ---- */

static void play_slow_days(struct schedule *schedule, size_t nodes)
{
    struct sim *sim = schedule->sim;
    size_t founders = draw_founders(schedule, nodes);
    draw_nodes(schedule, nodes, founders);
    add_network_faults(schedule);
    schedule->careful = world_chance(&sim->world, 70);
    schedule->faults[FAULT_HEAL] = 25;
    schedule->faults[FAULT_CRASH] = 25;
    schedule->faults[FAULT_JOIN] = 12;
    schedule->faults[FAULT_LEAVE] = 5;
    schedule->deeds[DEED_STOP] = 12;
    schedule->deeds[DEED_RELEASE] = 8;
    schedule->fault_gap = 10 * LEASE;
    boot(schedule, founders);
    begin(schedule);
    sim_run_for(sim, 4 * LEASE);
    schedule->deed_gap = 10 * LEASE;
    sim_run_for(sim, world_between(&sim->world, RETENTION, 2 * RETENTION));
    halt(schedule);
    conclude(schedule);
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
    draw_nodes(schedule, nodes, draw_founders(schedule, nodes));
    schedule->careful = true;
    schedule->deeds[DEED_STOP] = 12;
    boot(schedule, nodes);
    begin(schedule);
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
    halt(schedule);
    conclude(schedule);
}

/* ---- Families in which a name may run twice, but only until the network heals ---- */

static void play_keep_serving(struct schedule *schedule, size_t nodes)
{
    draw_nodes(schedule, nodes, draw_founders(schedule, nodes));
    EACH_NODE(node, schedule->sim)
        node->cluster.keep_serving = true;
    schedule->sim->ledger.split_brain = true;
    add_network_faults(schedule);
    schedule->careful = true;
    boot(schedule, nodes);
    run(schedule);
    conclude(schedule);
}

/* Keeps the network as it is, so that the two sides stay apart. */
static void run_apart(struct schedule *schedule)
{
    memset(schedule->faults, 0, sizeof schedule->faults);
    schedule->faults[FAULT_WEATHER] = 1;
    schedule->faults[FAULT_CLOCK_STEP] = 1;
    run(schedule);
}

/* The founder has no seed but itself, and loses its state file behind a partition. */
static void play_founded_apart(struct schedule *schedule, size_t nodes)
{
    struct sim *sim = schedule->sim;
    draw_nodes(schedule, nodes, 1);
    schedule->careful = true;
    boot(schedule, nodes);
    sim_run_for(sim, 2 * LEASE);
    sim->ledger.split_brain = true;
    network_split(&sim->world, 1 | (random_u64(&sim->world.random) & ~UINT64_C(7)));
    node_crash(sim->nodes, POWER_LOST);
    node_wipe_disk(sim->nodes);
    node_start(sim->nodes);
    run_apart(schedule);
    conclude(schedule);
}

/* An operator on one side of a partition declares the other side dead. */
static void play_mistaken_down(struct schedule *schedule, size_t nodes)
{
    struct sim *sim = schedule->sim;
    draw_nodes(schedule, nodes, draw_founders(schedule, nodes));
    schedule->careful = true;
    boot(schedule, nodes);
    sim->ledger.split_brain = true;
    uint64_t side = 1 | (random_u64(&sim->world.random) & ~UINT64_C(2));
    network_split(&sim->world, side);
    EACH_NODE(node, sim)
        if ((side >> node->host->index % 64 & 1) == 0)
            call_down(sim->nodes, node->address);
    run_apart(schedule);
    conclude(schedule);
}

static const struct family {
    const char *name;
    uint8_t odds;
    void (*play)(struct schedule *schedule, size_t nodes);
} families[] = {
    {"partitions", 22, play_partitions},      {"crashes", 22, play_crashes},
    {"seat changes", 20, play_seat_changes},  {"restarts", 14, play_restarts},
    {"diskless", 8, play_diskless},           {"blackouts", 4, play_blackouts},
    {"takeover", 4, play_takeover},           {"slow days", 2, play_slow_days},
    {"long split", 2, play_long_split},       {"keep_serving", 4, play_keep_serving},
    {"founded apart", 3, play_founded_apart}, {"mistaken down", 3, play_mistaken_down},
};

static const struct family *draw_family(struct schedule *schedule)
{
    uint8_t odds[COUNT_OF(families)];
    for (size_t i = 0; i < COUNT_OF(families); i++)
        odds[i] = families[i].odds;
    return &families[schedule_draw(schedule, odds, COUNT_OF(odds))];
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
    thin_out(world, schedule->deeds, DEED_COUNT);
    schedule->fault_gap = world_between(world, LEASE / 2, 2 * LEASE);
    schedule->deed_gap = world_between(world, LEASE / 5, LEASE / 2);
    schedule->name_count = 1 + world_pick(world, COUNT_OF(names));
    for (size_t i = 0; i < schedule->name_count; i++)
        schedule->names[i] = ledger_name(&sim->ledger, names[i]);

    const struct family *family = draw_family(schedule);
    size_t drawn_nodes = schedule_draw(schedule, size_odds, COUNT_OF(size_odds));
    if (nodes == 0)
        nodes = drawn_nodes;
    world_note(world, TIMELINE, NULL, "a schedule of the family \"%s\", on %zu nodes", family->name,
               nodes);
    family->play(schedule, nodes);
}
