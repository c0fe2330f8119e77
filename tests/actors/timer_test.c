#include <string.h>

#include "tests/actors/puppet.h"

TestSuite(timer, .timeout = 120);

static struct puppet owner;
static struct puppet other;

static void start_number(uint32_t delay_ms, uint32_t number, covey_id *id)
{
    const covey_payload message = {TAG_NUMBER, &number, sizeof number};
    MUST(covey_timer_start(owner.self, delay_ms, 0, &message, id));
}

Test(timer, one_off_timers_fire_once_in_order_and_never_early)
{
    struct rig_node *node = open_alone();
    puppet_spawn(node, &owner, NULL);
    const uint64_t began = rig_now_ms();
    covey_id id = 0;
    for (uint32_t i = 1; i <= 100000; i++)
        start_number(30, i, &id);
    RIG_UNTIL(&rig, owner.numbers > 0);
    cr_assert(rig_now_ms() - began >= 29);
    RIG_UNTIL(&rig, owner.numbers == 100000);
    cr_assert(covey_ref_equal(owner.last.sender, owner.ref) && !owner.last.wants_reply);
    EXPECT_RETURN(covey_timer_cancel(owner.self, id), COVEY_NOT_FOUND);
    cr_assert(metric_of(node, "covey_timers") == 0);
    rig_close(&rig);
}

Test(timer, a_cancelled_tick_is_not_delivered_even_from_the_mailbox)
{
    struct rig_node *node = open_alone();
    puppet_spawn(node, &owner, NULL);
    puppet_block(&owner, &other);
    start_number(0, 1, &owner.id);
    rig_run_for(&rig, 20);
    EXPECT_RETURN(covey_timer_cancel(other.self, owner.id), COVEY_NOT_FOUND);
    MUST(covey_timer_cancel(owner.self, owner.id));
    puppet_unblock(&other);
    EXPECT_OK(rig_ask(node, owner.ref, TAG_ECHO, ""));
    cr_assert(owner.numbers == 0 && dead_letters(node) == 0);
    rig_close(&rig);
}

static covey_status cancel_at_echo(struct puppet *puppet)
{
    return puppet->last.tag == TAG_ECHO ? covey_timer_cancel(puppet->self, puppet->id) : COVEY_OK;
}

Test(timer, missed_ticks_do_not_pile_up)
{
    struct rig_node *node = open_alone();
    owner.on_mail = cancel_at_echo;
    puppet_spawn(node, &owner, NULL);
    puppet_block(&owner, &other);
    MUST(covey_timer_start(owner.self, 0, 1, NULL, &owner.id));
    rig_run_for(&rig, 50);
    puppet_unblock(&other);
    EXPECT_OK(rig_ask(node, owner.ref, TAG_ECHO, ""));
    cr_assert(owner.received == 2);
    rig_close(&rig);
}

Test(timer, repeating_timers_end_with_the_instance)
{
    struct rig_node *node = open_alone();
    puppet_spawn(node, &owner, NULL);
    MUST(covey_timer_start(owner.self, 0, 1, &(covey_payload){TAG_NOTE, "tick", 4}, NULL));
    RIG_UNTIL(&rig, owner.received >= 3);
    cr_assert(strcmp(owner.text, "tick") == 0);
    MUST(tell_text(node, owner.ref, TAG_FAIL, "restart"));
    RIG_UNTIL(&rig, owner.starts == 2);
    rig_run_for(&rig, 20);
    cr_assert(owner.last.tag == TAG_FAIL && metric_of(node, "covey_timers") == 0);
    rig_close(&rig);
}
