/* Nodes that crash, freeze, leave and come back. */
#include "tests/sim/scenarios/scenario.h"

static void keep_status(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    *(covey_status *)context = result->status;
}

static covey_status echo(covey_actor *self, const covey_message *message)
{
    return covey_reply(self, message->tag, message->data, message->size);
}

static covey_ref spawn_local_echo(struct node *node)
{
    covey_ref ref = {0};
    const covey_class echo_class = {.name = "echo", .receive = echo};
    REQUIRE(node->sim, covey_register(node->system, &echo_class) == COVEY_OK);
    const covey_props props = {.class_name = "echo"};
    REQUIRE(node->sim, covey_spawn_local(node->system, &props, &ref) == COVEY_OK);
    return ref;
}

static covey_status ask_handle(struct node *node, covey_ref ref)
{
    covey_status outcome = COVEY_LATER;
    covey_status status = covey_ask(node->system, ref, 0, NULL, 0, 0, keep_status, &outcome);
    if (status != COVEY_OK)
        return status;
    AWAIT(node->sim, outcome != COVEY_LATER, MINUTE);
    return outcome;
}

static void the_oldest_restarts_before_anyone_notices(struct sim *sim)
{
    script_form(sim, 3);
    struct node *oldest = script_member(sim, 0);
    struct node *second = script_member(sim, 1);
    struct name *name = script_spawn(second, "uplink", &as_singleton);
    covey_ref old_local = spawn_local_echo(oldest);
    REQUIRE(sim, script_runs_on(name, oldest) && ask_handle(second, old_local) == COVEY_OK);

    node_restart(oldest, KILLED);
    covey_ref new_local = spawn_local_echo(oldest);
    settle_converge(sim, SETTLING_TIME);
    REQUIRE(sim, script_member(sim, 2) == oldest);
    REQUIRE(sim, script_runs_on(name, second) && name->starts == 2);
    REQUIRE(sim, ask_handle(second, old_local) == COVEY_NOT_FOUND);
    REQUIRE(sim, ask_handle(oldest, old_local) == COVEY_NOT_FOUND);
    REQUIRE(sim, ask_handle(second, new_local) == COVEY_OK);
}

static void wall_clocks_decide_nothing(struct sim *sim)
{
    script_form(sim, 3);
    struct node *oldest = script_member(sim, 0);
    struct node *restarted = script_member(sim, 2);
    struct name *name = script_spawn(oldest, "uplink", &as_singleton);
    struct name *churned = ledger_name(&sim->ledger, "churned");
    const uint64_t settings[] = {0, true_wall_clock_us(&sim->world) + TWO_YEARS_US, 0};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        host_set_wall_clock(restarted->host, settings[i]);
        node_restart(restarted, POWER_LOST);
        settle_converge(sim, SETTLING_TIME);
        script_spawn(restarted, churned->text, NULL); /* the ledger watches its token */
        REQUIRE(sim, call_await(call_stop(oldest, churned)) == COVEY_OK);
    }

    sim_run_for(sim, 2 * LEASE);
    unsigned deaths = sim_count_events(sim, COVEY_EVENT_NODE_DEAD);
    for (unsigned step = 0; step < 30; step++) {
        struct node *node = sim_pick_caller(sim);
        host_set_wall_clock(node->host, settings[world_pick(&sim->world, COUNT_OF(settings))]);
        settle_ask(node, name);
        sim_run_for(sim, LEASE / 4);
    }
    REQUIRE(sim, sim_count_events(sim, COVEY_EVENT_NODE_DEAD) == deaths);
    REQUIRE(sim, name->starts == 1 && script_member(sim, 0) == oldest);
}

static void a_frozen_host_wakes_with_mail_queued(struct sim *sim)
{
    script_form(sim, 3);
    struct name *name = script_spawn(sim->nodes, "uplink", &as_singleton);
    const struct instance *first = name_instance(name);
    struct node *frozen = first->node;
    call_tell_to_stall(frozen, name, 3 * LEASE);
    for (unsigned i = 0; i < 100; i++)
        call_tell(frozen, name, ORDER_NOTHING);
    sim_run_for(sim, 4 * LEASE);

    script_recover(sim);
    REQUIRE(sim, first->handled == 1 && name->starts == 2);
    EACH_NODE(node, sim)
        if (node != frozen)
            REQUIRE(sim, node->events[COVEY_EVENT_EVICTED] == 0);
    REQUIRE(sim, frozen->events[COVEY_EVENT_NODE_SUSPECT] == 0);
    REQUIRE(sim, frozen->events[COVEY_EVENT_NODE_DEAD] == 0);
}

static void the_two_oldest_leave_together_with_a_slow_post_stop(struct sim *sim)
{
    script_form(sim, 3 + world_pick(&sim->world, 3));
    struct node *elders[] = {script_member(sim, 0), script_member(sim, 1), script_member(sim, 2)};
    const struct traits slow = {.singleton = true, .stop_delay = 3 * LEASE};
    struct name *name = script_spawn(elders[2], "uplink", &slow);
    node_leave(elders[0]);
    sim_run_for(sim, world_between(&sim->world, 0, MILLISECOND));
    node_leave(elders[1]);
    settle_converge(sim, SETTLING_TIME);
    REQUIRE(sim, name->overlaps == 0 && script_runs_on(name, elders[2]));
}

static size_t count_restarted(struct name *const *names, size_t count)
{
    size_t restarted = 0;
    for (size_t i = 0; i < count; i++)
        restarted += names[i]->starts > 1 && name_instance(names[i]) != NULL;
    return restarted;
}

static void the_coordinator_dies_while_a_thousand_actors_move(struct sim *sim)
{
    enum {
        ACTORS = 999
    };
    sim_add_nodes(sim, 5, 5);
    script_start_all(sim);
    struct node *coordinator = script_member(sim, 0);
    struct node *successor = script_member(sim, 1);
    struct node *owner = script_member(sim, 4);
    owner->has_rare_class = true;
    node_restart(owner, KILLED);
    settle_converge(sim, SETTLING_TIME);
    struct name **names = script_spawn_many(owner, "actor", ACTORS, NULL);
    struct name *odd = script_spawn(owner, "odd", &(struct traits){.rare_class = true});

    node_crash(owner, KILLED);
    while (coordinator->events[COVEY_EVENT_RELOCATION_STARTED] == 0 && sim->world.now < MINUTE)
        sim_run_for(sim, 50 * MICROSECOND);
    sim_run_for(sim, world_between(&sim->world, 0, MILLISECOND / 2));
    REQUIRE(sim, count_restarted(names, ACTORS) == 0);
    node_crash(coordinator, KILLED);
    AWAIT(sim, count_restarted(names, ACTORS) == ACTORS, 3 * LEASE);
    sim_run_for(sim, 5 * LEASE);
    for (size_t i = 0; i < ACTORS; i++)
        REQUIRE(sim, names[i]->starts == 2);
    REQUIRE(sim, odd->starts == 1 && sim_count_events(sim, COVEY_EVENT_RELOCATION_FAILED) > 0);
    REQUIRE(sim, node_complains_of(successor, "waiting for a member"));

    script_start_all(sim);
    REQUIRE(sim, script_runs_on(odd, owner));
}

static void a_singleton_fails_over_within_three_seconds(struct sim *sim)
{
    script_form(sim, 5);
    struct name *name = script_spawn(sim->nodes, "uplink", &as_singleton);
    struct node *second = script_member(sim, 1);
    script_save(name);
    sim_run_for(sim, world_between(&sim->world, LEASE, 2 * LEASE));
    node_crash(script_home(name), world_chance(&sim->world, 50) ? KILLED : POWER_LOST);
    AWAIT(sim, script_runs_on(name, second), 3 * SECOND);
    REQUIRE(sim, name->life->restored == name->life->saved);
}

static void a_rolling_restart_keeps_every_checkpoint(struct sim *sim)
{
    script_form(sim, 2 + world_pick(&sim->world, 4));
    struct traits traits = {.saves_on_leave = true, .padding = 16 * 1024};
    struct name *names[] = {script_spawn(&sim->nodes[0], "first", &traits),
                            script_spawn(&sim->nodes[1], "second", &traits), NULL};
    traits.singleton = true;
    names[2] = script_spawn(sim->nodes, "uplink", &traits);
    EACH_NODE(node, sim) {
        AWAIT(sim, script_has_witnesses(sim, sim->node_count), SETTLING_TIME);
        uint64_t last_id = sim->ledger.last_id;
        bool moves[COUNT_OF(names)];
        for (size_t i = 0; i < COUNT_OF(names); i++)
            moves[i] = script_home(names[i]) == node;
        node_leave(node);
        settle_converge(sim, SETTLING_TIME);
        for (size_t i = 0; i < COUNT_OF(names); i++) /* from what hand_over saved */
            REQUIRE(sim, !moves[i] || names[i]->life->restored > last_id);
        script_start_all(sim);
    }
    REQUIRE(sim, sim_count_events(sim, COVEY_EVENT_NAMES_MAY_BE_LOST) == 0);
}

static void tokens_rise_across_a_power_cut_of_the_whole_site(struct sim *sim)
{
    script_form(sim, 3);
    struct name *name = ledger_name(&sim->ledger, "uplink");
    for (unsigned cut = 0; cut < 3; cut++) {
        script_spawn(sim_pick_caller(sim), name->text, &as_singleton);
        sim_run_for(sim, world_between(&sim->world, 0, LEASE));
        EACH_NODE(node, sim) {
            node_crash(node, POWER_LOST);
            host_set_wall_clock(node->host, 0);
        }
        script_start_all(sim);
        REQUIRE(sim, sim->ledger.warned_at > name->life->born_at);
    }
    REQUIRE(sim, name->starts == 3);
}

/* Without a quorum nobody can be declared gone, so each restart leaves a member behind. */
static void a_crash_loop_without_a_quorum_does_not_fill_the_member_table(struct sim *sim)
{
    sim_add_nodes(sim, 5, 5);
    EACH_NODE(node, sim)
        node->limits.members = 16;
    script_start_all(sim);
    struct name *name = script_spawn(sim->nodes, "actor", NULL);
    const struct life *life = name->life;
    sim_run_for(sim, LEASE);
    for (size_t i = 2; i < sim->node_count; i++)
        node_crash(&sim->nodes[i], POWER_LOST);
    for (unsigned restart = 0; restart < 100; restart++) {
        node_restart(&sim->nodes[1], KILLED);
        sim_run_for(sim, world_between(&sim->world, LEASE / 10, LEASE));
    }
    script_recover(sim);
    REQUIRE(sim, name->life == life);
}

const struct scenario failover_scenarios[] = {
    SCENARIO(the_oldest_restarts_before_anyone_notices, 30),
    SCENARIO(wall_clocks_decide_nothing, 20),
    SCENARIO(a_frozen_host_wakes_with_mail_queued, 30),
    SCENARIO(the_two_oldest_leave_together_with_a_slow_post_stop, 50),
    SCENARIO(the_coordinator_dies_while_a_thousand_actors_move, 10),
    SCENARIO(a_singleton_fails_over_within_three_seconds, 50),
    SCENARIO(a_rolling_restart_keeps_every_checkpoint, 20),
    SCENARIO(a_crash_loop_without_a_quorum_does_not_fill_the_member_table, 10),
    SCENARIO(tokens_rise_across_a_power_cut_of_the_whole_site, 20),
    {0},
};
