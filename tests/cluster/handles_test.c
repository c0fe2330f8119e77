/* A routed handle follows its name from owner to owner. */
#include "tests/cluster/fixture.h"

TestSuite(handles, .timeout = TEST_TIMEOUT_S);

/* A relay is a local actor that uses the handle of "a" in the way that a message's tag says. */
enum relay_tag {
    FORWARD = GET_HOST, /* which the probe then answers */
    REQUEST,
    WATCH
};

static size_t terminations;

static void pass_reply_on(covey_system *system, const covey_result *result, void *context)
{
    const covey_ref *asker = context;
    covey_tell(system, *asker, 0, result->reply.data, result->reply.size);
}

static covey_status relay(covey_actor *self, const covey_message *message)
{
    covey_ref target = covey_named("a");
    covey_ref *asker = covey_state(self);
    switch (message->tag) {
    case FORWARD:
        return covey_forward(self, target);
    case REQUEST:
        *asker = covey_defer_reply(self);
        return covey_request(self, target, &(covey_payload){.tag = GET_HOST}, SPAWN_TIMEOUT_MS,
                             pass_reply_on, asker, NULL);
    case WATCH:
        covey_reply(self, 0, NULL, 0);
        return covey_watch(self, target);
    default:
        terminations +=
            message->tag == COVEY_TAG_TERMINATED && covey_ref_equal(message->sender, target);
        return COVEY_OK;
    }
}

static covey_ref spawn_relay(const struct rig_node *node)
{
    covey_class relay_class = {.name = "relay", .state_size = sizeof(covey_ref), .receive = relay};
    covey_props props = {.class_name = "relay", .reentrancy = COVEY_REENTRANCY_ALLOW_ALL};
    covey_ref ref;
    cr_assert_eq(covey_register(node->system, &relay_class), COVEY_OK);
    cr_assert_eq(covey_spawn_local(node->system, &props, &ref), COVEY_OK);
    return ref;
}

static covey_status make_note(covey_job *job, const covey_payload *input)
{
    return covey_job_output(job, NOTE, input->data, input->size);
}

static void use_every_way(struct rig_node *node, covey_ref relay_ref, const struct rig_node *host)
{
    cr_assert_eq(host_of(node, "a"), host);
    EXPECT_REPLY(rig_ask(node, relay_ref, FORWARD, ""), host->address);
    EXPECT_REPLY(rig_ask(node, relay_ref, REQUEST, ""), host->address);
    EXPECT_OK(rig_ask(node, relay_ref, WATCH, ""));

    note_count = 0;
    send_notes(node, "a", 0, 1);
    covey_payload note = {.data = &(uint32_t){1}, .size = sizeof(uint32_t)};
    cr_assert_eq(covey_pipe_to(node->system, covey_named("a"), make_note, &note), COVEY_OK);
    expect_notes(2);
}

Test(handles, every_kind_of_mail_follows_a_crash_and_a_leave)
{
    form_cluster(4);
    struct rig_node *sender = &nodes[3];
    covey_ref relay_ref = spawn_relay(sender);
    EXPECT_OK(rig_spawn_singleton(sender, "a", &probe_props));
    use_every_way(sender, relay_ref, &nodes[0]);
    cr_assert_eq(terminations, 0);

    rig_leave(&nodes[0]);
    use_every_way(sender, relay_ref, &nodes[1]);
    RIG_UNTIL(&rig, terminations == 1);

    rig_crash(&nodes[1]);
    RIG_UNTIL(&rig, terminations == 2 && tallies[2].running == 1);
    use_every_way(sender, relay_ref, &nodes[2]);

    EXPECT_OK(rig_stop(sender, covey_named("a")));
    RIG_UNTIL(&rig, terminations == 3);
    rig_close(&rig);
}

Test(handles, mail_waits_out_a_failover_and_arrives_in_order)
{
    form_cluster(3);
    EXPECT_OK(rig_spawn_singleton(&nodes[2], "a", &probe_props));
    send_notes(&nodes[2], "a", 0, 100);
    expect_notes(100);

    rig_crash(&nodes[0]);
    rig_run_for(&rig, 200); /* for the sender to see its link close */
    uint32_t sent = 100;
    for (; total_running() == 0 && sent < NOTES_MAX; sent++) {
        send_notes(&nodes[2], "a", sent, 1);
        rig_run_for(&rig, 10);
    }
    expect_notes(sent);
    rig_close(&rig);
}

Test(handles, a_leave_loses_no_mail_and_keeps_its_order)
{
    form_cluster(3);
    EXPECT_OK(rig_spawn_singleton(&nodes[2], "a", &probe_props));
    struct outcome left = {0};
    cr_assert_eq(covey_shutdown(nodes[0].system, outcome_record, &left), COVEY_OK);

    /* One note for each step of the loop, checked in batches. */
    uint32_t sent = 0;
    while (!left.done || tallies[1].running == 0) {
        send_notes(&nodes[2], "a", sent++, 1);
        rig_step(&rig);
        if (sent == NOTES_MAX) {
            expect_notes(sent);
            note_count = sent = 0;
        }
    }
    expect_notes(sent);
    rig_close(&rig);
}

/* The frozen host has the notes in its socket, so they may have been delivered. */
Test(handles, mail_that_may_have_arrived_is_reported_and_not_sent_again)
{
    prepare(3);
    nodes[0].options.loop = NULL;
    form();
    EXPECT_OK(rig_spawn_singleton(&nodes[2], "a", &probe_props));
    cr_assert_eq(host_of(&nodes[2], "a"), &nodes[0]);

    nodes[0].frozen = true;
    send_notes(&nodes[2], "a", 0, 10);
    RIG_UNTIL(&rig, tallies[1].running == 1);
    rig_crash(&nodes[0]);

    RIG_UNTIL(&rig, rig_count_events(&nodes[2], COVEY_EVENT_MAIL_MAY_BE_LOST, NULL) > 0);
    EXPECT_REPLY(ask(&nodes[2], "a", GET_COUNT, ""), "1");
    rig_close(&rig);
}

Test(handles, waiting_mail_is_bounded_in_size_and_time)
{
    prepare(3);
    nodes[0].cluster.roles = "only";
    nodes[1].options.limits = (covey_limits){.route_bytes = 4096, .route_wait_ms = 500};
    form();
    covey_props props = probe_props;
    props.role = "only";
    EXPECT_OK(rig_spawn(&nodes[0], "a", &props));
    rig_leave(&nodes[0]);
    RIG_UNTIL(&rig, sight(&nodes[1], &nodes[0]).state == COVEY_MEMBER_LEFT);

    char message[100] = {0};
    size_t accepted = 0;
    covey_status status = COVEY_OK;
    while (status == COVEY_OK && accepted <= 4096 / sizeof message) {
        status = covey_tell(nodes[1].system, covey_named("a"), NOTE, message, sizeof message);
        accepted += status == COVEY_OK;
    }
    cr_assert_eq(status, COVEY_MAILBOX_FULL);
    cr_assert_gt(accepted, 10);
    RIG_UNTIL(&rig, rig_count_events(&nodes[1], COVEY_EVENT_DEAD_LETTER, NULL) == accepted);
    rig_close(&rig);
}
