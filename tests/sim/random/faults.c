/* The faults of a random schedule. Each is handed a victim, which it may ignore or spare. */
#include "tests/sim/cluster/calls.h"
#include "tests/sim/random/schedule.h"
#include "tests/sim/world/stream.h"

typedef void fault_function(struct schedule *schedule, struct node *victim);

struct planned_fault {
    struct schedule *schedule;
    fault_function *fault;
    struct node *victim;
};

static struct world *world_of(const struct schedule *schedule)
{
    return &schedule->sim->world;
}

static struct node *pick_node(struct schedule *schedule)
{
    return &schedule->sim->nodes[world_pick(world_of(schedule), schedule->sim->node_count)];
}

/* Half of the time, a node that runs an actor. */
static struct node *pick_victim(struct schedule *schedule)
{
    const struct instance *instance = name_instance(schedule_pick_name(schedule));
    if (instance != NULL && world_chance(world_of(schedule), 50))
        return instance->node;
    return pick_node(schedule);
}

/* From an instant to three leases, with short times as likely as long ones. */
static uint64_t draw_duration(struct schedule *schedule)
{
    static const uint64_t bounds[] = {LEASE / 100, LEASE / 2, 3 * LEASE / 2, 3 * LEASE};
    struct world *world = world_of(schedule);
    return world_between(world, 0, bounds[world_pick(world, COUNT_OF(bounds))]);
}

static void carry_out(void *context)
{
    const struct planned_fault *planned = context;
    if (planned->schedule->is_running)
        planned->fault(planned->schedule, planned->victim);
}

static void plan(struct schedule *schedule, uint64_t delay, fault_function *fault,
                 struct node *victim)
{
    struct planned_fault *planned = world_alloc(world_of(schedule), sizeof *planned);
    *planned = (struct planned_fault){schedule, fault, victim};
    world_later(world_of(schedule), delay, carry_out, planned);
}

/* ---- The network ---- */

static void heal(struct schedule *schedule, struct node *victim)
{
    (void)victim;
    network_heal(world_of(schedule));
}

/* Mostly in place of the cuts before it, so that nodes change sides in one instant. */
static void split(struct schedule *schedule, struct node *victim)
{
    struct world *world = world_of(schedule);
    if (world->network.has_cuts && world_chance(world, 70))
        network_heal(world);
    network_split(world, random_u64(&world->random) | UINT64_C(1) << victim->host->index % 64);
}

static void isolate(struct schedule *schedule, struct node *victim)
{
    struct world *world = world_of(schedule);
    if (world->network.has_cuts && world_chance(world, 50))
        network_heal(world);
    network_isolate(victim->host, ALL_PROTOCOLS);
}

static void cut(struct schedule *schedule, struct node *victim)
{
    do
        network_cut(victim->host, pick_node(schedule)->host, ALL_PROTOCOLS);
    while (world_chance(world_of(schedule), 50));
}

static void block_one_way(struct schedule *schedule, struct node *victim)
{
    bool is_deaf = world_chance(world_of(schedule), 50);
    EACH_NODE(other, schedule->sim)
        if (other != victim && world_chance(world_of(schedule), 75))
            network_block(is_deaf ? other->host : victim->host,
                          is_deaf ? victim->host : other->host, ALL_PROTOCOLS);
}

static void block_one_protocol(struct schedule *schedule, struct node *victim)
{
    network_isolate(victim->host, world_chance(world_of(schedule), 50) ? UDP : TCP);
}

static void black_out(struct schedule *schedule, struct node *victim)
{
    network_black_out(world_of(schedule));
    plan(schedule, draw_duration(schedule), heal, victim);
}

static void add_lag(struct schedule *schedule, struct node *victim)
{
    victim->host->lag = world_between(world_of(schedule), 0, LEASE);
    world_note(world_of(schedule), TIMELINE, victim->host, "HEARS everything %.3f s late",
               (double)victim->host->lag / SECOND);
}

static void change_weather(struct schedule *schedule, struct node *victim)
{
    (void)victim;
    static const uint64_t latencies[] = {100 * MICROSECOND, 2 * MILLISECOND, 40 * MILLISECOND};
    static const unsigned percents[] = {0, 0, 2, 10, 30};
    struct world *world = world_of(schedule);
    struct weather *weather = &world->network.weather;
    weather->latency = latencies[world_pick(world, COUNT_OF(latencies))];
    weather->loss_percent = percents[world_pick(world, COUNT_OF(percents))];
    weather->duplicate_percent = percents[world_pick(world, COUNT_OF(percents))];
    weather->straggler_percent = percents[world_pick(world, COUNT_OF(percents))];
    weather->straggle = draw_duration(schedule);
    weather->datagram_max = 1150;
    world_note(world, TIMELINE, NULL,
               "WEATHER: %.1f ms, %u %% lost, %u %% doubled, %u %% up to %.3f s late",
               (double)weather->latency / MILLISECOND, weather->loss_percent,
               weather->duplicate_percent, weather->straggler_percent,
               (double)weather->straggle / SECOND);
}

static void reset_connections(struct schedule *schedule, struct node *victim)
{
    (void)schedule;
    streams_reset(victim->host);
}

/* ---- Time ---- */

static void freeze(struct schedule *schedule, struct node *victim)
{
    if (victim->state != NODE_DOWN)
        host_pause(victim->host, draw_duration(schedule));
}

/* The freeze comes in the middle of a batch of mail. */
static void stall(struct schedule *schedule, struct node *victim)
{
    (void)victim;
    struct name *name = schedule_pick_name(schedule);
    const struct instance *instance = name_instance(name);
    if (instance == NULL || !node_can_call(instance->node))
        return;
    call_tell_to_stall(instance->node, name, draw_duration(schedule));
    call_tell(instance->node, name, ORDER_NOTHING);
}

static void step_clock(struct schedule *schedule, struct node *victim)
{
    struct world *world = world_of(schedule);
    uint64_t now = true_wall_clock_us(world);
    const uint64_t settings[] = {0, now, now + TWO_YEARS_US,
                                 world_between(world, now - 60000000, now + 60000000)};
    host_set_wall_clock(victim->host, settings[world_pick(world, COUNT_OF(settings))]);
}

/* ---- Processes ---- */

/* Nodes that have run, and have not got their replica back. */
static size_t count_casualties(const struct schedule *schedule)
{
    size_t count = 0;
    EACH_NODE(node, schedule->sim)
        count += node->host->process > 0 && node->ready_at == 0;
    return count;
}

static bool can_lose(const struct schedule *schedule, const struct node *victim)
{
    if (victim->state == NODE_DOWN || victim->host->stalled)
        return false;
    size_t members = 0;
    EACH_NODE(node, schedule->sim)
        members += node->ready_at != 0;
    return !schedule->careful || count_casualties(schedule) + 2 < members;
}

static bool is_calm(const struct schedule *schedule)
{
    EACH_NODE(node, schedule->sim)
        if (host_is_paused(node->host))
            return false;
    return !world_of(schedule)->network.has_cuts;
}

static void start(struct schedule *schedule, struct node *victim)
{
    if (victim->state == NODE_UP)
        return;
    if (victim->state == NODE_LEAVING || (schedule->careful && !is_calm(schedule))) {
        plan(schedule, LEASE / 8, start, victim);
        return;
    }
    victim->host->arena.failing_request = 0;
    node_start(victim);
}

static void crash(struct schedule *schedule, struct node *victim)
{
    if (!can_lose(schedule, victim))
        return;
    node_crash(victim, world_chance(world_of(schedule), 50) ? KILLED : POWER_LOST);
    if (world_chance(world_of(schedule), 85))
        plan(schedule, draw_duration(schedule), start, victim);
}

static void cut_power(struct schedule *schedule, struct node *victim)
{
    (void)victim;
    bool loses_time = world_chance(world_of(schedule), 50); /* no battery behind the clocks */
    EACH_NODE(node, schedule->sim) {
        if (!can_lose(schedule, node))
            continue;
        node_crash(node, POWER_LOST);
        if (loses_time)
            host_set_wall_clock(node->host, 0);
        plan(schedule, draw_duration(schedule), start, node);
    }
}

/* Founders with no state could found a second cluster, which other families look at. So only one
 * disk is ever lost, once every founder has had time to store the first cluster's seats. */
static bool is_safe_to_wipe(const struct schedule *schedule)
{
    const struct sim *sim = schedule->sim;
    for (size_t i = 0; i < schedule->founders; i++) {
        const struct node *node = &sim->nodes[i];
        if (node->ready_at == 0 || node->ready_at + LEASE > sim->world.now ||
            node->host->disk.failure_percent > 0 || node->host->io.store != NULL)
            return false;
    }
    return schedule->founders > 1 && !sim->ledger.disks_failed;
}

static void wipe(struct schedule *schedule, struct node *victim)
{
    if (!can_lose(schedule, victim) || !is_safe_to_wipe(schedule))
        return;
    crash(schedule, victim);
    node_wipe_disk(victim);
}

static void spoil_disk(struct schedule *schedule, struct node *victim)
{
    struct disk *disk = &victim->host->disk;
    disk->failure_percent = world_chance(world_of(schedule), 50) ? 60 : 0;
    disk->latency = world_between(world_of(schedule), MILLISECOND, LEASE / 8);
    world_note(world_of(schedule), TIMELINE, victim->host, "DISK takes %.3f s and fails %u %%",
               (double)disk->latency / SECOND, disk->failure_percent);
}

static void fail_allocation(struct schedule *schedule, struct node *victim)
{
    struct arena *arena = &victim->host->arena;
    if (victim->state != NODE_UP)
        return;
    uint64_t countdown = world_between(world_of(schedule), 1, 30);
    arena->failing_request = arena->requests + countdown;
    world_note(world_of(schedule), TIMELINE, victim->host, "WILL FAIL allocation %u from now",
               (unsigned)countdown);
}

static void join(struct schedule *schedule, struct node *victim)
{
    (void)victim;
    EACH_NODE(node, schedule->sim)
        if (node->state == NODE_DOWN && world_chance(world_of(schedule), 60))
            start(schedule, node);
}

static void leave(struct schedule *schedule, struct node *victim)
{
    if (!node_can_call(victim) || !can_lose(schedule, victim))
        return;
    node_leave(victim);
    if (world_chance(world_of(schedule), 50))
        plan(schedule, draw_duration(schedule), start, victim);
}

/* ---- Ambushes: a fault that waits for a delicate moment ---- */

static void set_ambush(struct schedule *schedule, struct node *victim)
{
    (void)victim;
    do
        schedule->ambush = (enum moment)world_pick(world_of(schedule), MOMENT_COUNT);
    while ((schedule->ambush_moments >> schedule->ambush & 1) == 0);
    schedule->ambush_is_set = true;
}

static fault_function *const fault_functions[FAULT_COUNT] = {
    [FAULT_HEAL] = heal,
    [FAULT_SPLIT] = split,
    [FAULT_ISOLATE] = isolate,
    [FAULT_CUT] = cut,
    [FAULT_ONE_WAY] = block_one_way,
    [FAULT_ONE_PROTOCOL] = block_one_protocol,
    [FAULT_BLACKOUT] = black_out,
    [FAULT_LAG] = add_lag,
    [FAULT_WEATHER] = change_weather,
    [FAULT_RESET] = reset_connections,
    [FAULT_PAUSE] = freeze,
    [FAULT_STALL] = stall,
    [FAULT_CLOCK_STEP] = step_clock,
    [FAULT_CRASH] = crash,
    [FAULT_POWER_CUT] = cut_power,
    [FAULT_WIPE] = wipe,
    [FAULT_BAD_DISK] = spoil_disk,
    [FAULT_NO_MEMORY] = fail_allocation,
    [FAULT_JOIN] = join,
    [FAULT_LEAVE] = leave,
    [FAULT_AMBUSH] = set_ambush,
};

static void spring_ambush(void *context, struct node *node, enum moment moment)
{
    static const enum fault weapons[] = {FAULT_SPLIT, FAULT_SPLIT, FAULT_ISOLATE, FAULT_ONE_WAY,
                                         FAULT_PAUSE, FAULT_CRASH, FAULT_CRASH};
    struct schedule *schedule = context;
    struct world *world = world_of(schedule);
    if (!schedule->ambush_is_set || moment != schedule->ambush || world_chance(world, 30))
        return;
    schedule->ambush_is_set = false;
    enum fault weapon = weapons[world_pick(world, COUNT_OF(weapons))];
    if (schedule->faults[weapon] == 0)
        weapon = FAULT_ISOLATE;
    uint64_t round_trips = world_chance(world, 40) ? 0 : 8 * world->network.weather.latency;
    plan(schedule, world_between(world, 0, round_trips), fault_functions[weapon], node);
    /* Leave the cluster time to draw its conclusions. */
    world_set_alarm(world, &schedule->next_fault, world_between(world, LEASE / 2, 2 * LEASE));
}

static void inject_next_fault(struct alarm *alarm)
{
    struct schedule *schedule = CONTAINER_OF(alarm, struct schedule, next_fault);
    struct world *world = world_of(schedule);
    world_set_alarm(world, alarm, world_between(world, 0, schedule->fault_gap));
    size_t fault = schedule_draw(schedule, schedule->faults, FAULT_COUNT);
    if (fault < FAULT_COUNT)
        fault_functions[fault](schedule, pick_victim(schedule));
}

void faults_begin(struct schedule *schedule)
{
    struct world *world = world_of(schedule);
    schedule->sim->on_moment = spring_ambush;
    schedule->sim->moment_context = schedule;
    schedule->next_fault.ring = inject_next_fault;
    world_set_alarm(world, &schedule->next_fault, world_between(world, 0, schedule->fault_gap));
}
