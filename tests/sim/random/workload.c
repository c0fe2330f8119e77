/* What the application does while the faults go on. */
#include "tests/sim/cluster/calls.h"
#include "tests/sim/random/schedule.h"

static struct traits draw_traits(struct schedule *schedule, bool singleton)
{
    struct world *world = &schedule->sim->world;
    struct traits traits = {.singleton = singleton};
    traits.pinned = !singleton && world_chance(world, 15);
    traits.saves_on_leave = world_chance(world, 50);
    if (world_chance(world, 15))
        traits.role = SCARCE_ROLE;
    if (world_chance(world, 15)) /* too large for a datagram */
        traits.padding = 1000 + world_pick(world, 2000);
    if (world_chance(world, 25))
        traits.tick_ms = (uint32_t)world_between(world, 100, 400);
    if (world_chance(world, 15))
        traits.start_delay = world_between(world, 1, LEASE / 2);
    if (world_chance(world, 25))
        traits.stop_delay = world_between(world, 1, LEASE);
    return traits;
}

static void spawn(struct schedule *schedule, struct node *node, struct name *name)
{
    struct world *world = &schedule->sim->world;
    struct traits traits = draw_traits(schedule, false);
    if (world_chance(world, 50))
        call_spawn(node, name, &traits);
    else
        call_spawn_on(node, name, &traits, (covey_strategy)world_pick(world, COVEY_LEAST_LOAD + 1));
}

static void race(struct schedule *schedule, struct node *node, struct name *name)
{
    spawn(schedule, node, name);
    for (size_t rivals = 1 + world_pick(&schedule->sim->world, 3); rivals > 0; rivals--)
        spawn(schedule, sim_pick_caller(schedule->sim), name);
}

static void spawn_singleton(struct schedule *schedule, struct node *node, struct name *name)
{
    do {
        struct traits traits = draw_traits(schedule, true);
        call_spawn(node, name, &traits);
        node = sim_pick_caller(schedule->sim);
    } while (world_chance(&schedule->sim->world, 50));
}

static void send_burst(struct schedule *schedule, struct node *node, struct name *name)
{
    for (size_t count = 1 + world_pick(&schedule->sim->world, 4); count > 0; count--)
        call_tell(node, name, ORDER_NOTHING);
}

/* Half of the orders come from the actor's own node, and so reach it behind a partition too. */
static void give_order(struct schedule *schedule, struct node *node, struct name *name,
                       enum order order)
{
    const struct instance *instance = name_instance(name);
    if (instance == NULL)
        return;
    if (node_can_call(instance->node) && world_chance(&schedule->sim->world, 50))
        node = instance->node;
    call_tell(node, name, order);
}

static void perform(struct schedule *schedule, struct node *node, struct name *name)
{
    switch ((enum deed)schedule_draw(schedule, schedule->deeds, DEED_COUNT)) {
    case DEED_SPAWN:
        spawn(schedule, node, name);
        break;
    case DEED_RACE:
        race(schedule, node, name);
        break;
    case DEED_SINGLETON:
        spawn_singleton(schedule, node, name);
        break;
    case DEED_STOP:
        call_stop(node, name);
        break;
    case DEED_RESOLVE:
        call_resolve(node, name);
        break;
    case DEED_MAIL:
        send_burst(schedule, node, name);
        break;
    case DEED_ASK:
        call_ask(node, name, ORDER_NOTHING);
        break;
    case DEED_SAVE:
        give_order(schedule, node, name, ORDER_SAVE);
        break;
    case DEED_FAIL:
        give_order(schedule, node, name, ORDER_FAIL);
        break;
    case DEED_RELEASE:
        give_order(schedule, node, name, ORDER_RELEASE);
        break;
    case DEED_COUNT:
        break;
    }
}

static void do_next_deed(struct alarm *alarm)
{
    struct schedule *schedule = CONTAINER_OF(alarm, struct schedule, next_deed);
    struct world *world = &schedule->sim->world;
    struct node *node = sim_pick_caller(schedule->sim);
    if (node != NULL)
        perform(schedule, node, schedule_pick_name(schedule));
    /* Some deeds follow closely enough to overlap. */
    uint64_t gap = world_chance(world, 30) ? 2 * MILLISECOND : schedule->deed_gap;
    world_set_alarm(world, alarm, world_between(world, 0, gap));
}

void workload_begin(struct schedule *schedule)
{
    schedule->next_deed.ring = do_next_deed;
    world_set_alarm(&schedule->sim->world, &schedule->next_deed, 0);
}
