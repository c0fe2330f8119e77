/* `covey run`: one command at a time, whatever happens to the node, the watchdog or the network. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/process/network.h"
#include "tests/process/timeline.h"

TestSuite(run, .init = site_open, .fini = site_close, .timeout = TEST_TIMEOUT_S);

static char *run_job[] = {"run", "job", NULL};

static void give_command(int count, char **command)
{
    for (int i = 0; i < count; i++) {
        devices[i].verb = run_job;
        devices[i].extra = command;
    }
}

/* On three devices, a command that ignores SIGTERM in a child of its own. */
static struct reign start_awkward_job(char *manner)
{
    static char *command[] = {"--", STAMPER, "stubborn", NULL, NULL};
    command[3] = manner;
    setenv("COVEY_TOKEN", "inherited", 1);
    network_build(3);
    give_command(3, command);
    site_form(3);
    return timeline_await_reign(0);
}

static void expect_takeover_from(const struct reign *first)
{
    cr_expect(timeline_await_reign(1).device != first->device);
    cr_expect(!process_exists(first->pid) && !process_exists(first->parent));
    const uint64_t gap_ms = timeline_check();
    cr_expect(gap_ms <= FAILOVER_MS, "a gap of %" PRIu64 " ms", gap_ms);
}

static void expect_a_quiet_return(void)
{
    UNTIL(site_settled(3));
    timeline_await_reign(1);
    timeline_check();
    cr_expect(timeline_read()->count == 2);
}

Test(run, the_host_is_cut_off)
{
    const struct reign first = start_awkward_job("escapes");
    network_isolate(first.device);
    expect_takeover_from(&first);
    network_heal();
    expect_a_quiet_return();
}

Test(run, covey_is_killed)
{
    const struct reign first = start_awkward_job("escapes");
    device_end(first.device, SIGKILL);
    expect_takeover_from(&first);
    device_start(first.device);
    expect_a_quiet_return();
}

Test(run, covey_is_frozen)
{
    const struct reign first = start_awkward_job("escapes");
    kill(first.device->pid, SIGSTOP);
    expect_takeover_from(&first);
    kill(first.device->pid, SIGCONT);
    expect_a_quiet_return();
}

Test(run, covey_and_the_watchdog_are_killed_together)
{
    const struct reign first = start_awkward_job("forks");
    kill(first.device->pid, SIGSTOP);
    kill(first.parent, SIGKILL);
    device_end(first.device, SIGKILL);
    expect_takeover_from(&first);
}

Test(run, covey_and_the_watchdog_are_frozen_together)
{
    const struct reign first = start_awkward_job("forks");
    kill(first.parent, SIGSTOP);
    kill(first.device->pid, SIGSTOP);
    expect_takeover_from(&first);
    kill(first.device->pid, SIGCONT);
    expect_a_quiet_return();
}

Test(run, a_killed_watchdog_takes_the_command_along_and_both_start_again)
{
    give_command(1, WORDS("--", STAMPER, "stubborn", "forks"));
    site_form(1);
    const struct reign first = timeline_await_reign(0);
    kill(first.parent, SIGKILL);
    UNTIL(timeline_await_reign(0).pid != first.pid);
    cr_expect(!process_exists(first.pid));
    cr_expect_str_eq(device_ask(first.device, "job", ""), "running");
}

Test(run, a_leaving_node_lets_the_command_finish_first)
{
    give_command(3, WORDS("--", STAMPER, "tidy", "forks"));
    site_form(3);
    const struct reign first = timeline_await_reign(0);
    cr_expect(device_end(first.device, SIGTERM) == 0, "%s", file_text(first.device->err));
    cr_expect(file_exists("tidied"));
    expect_takeover_from(&first);
}

Test(run, a_leaving_node_keeps_the_name_until_a_stubborn_command_is_killed)
{
    give_command(3, WORDS("--", STAMPER, "stubborn"));
    site_form(3);
    const struct reign first = timeline_await_reign(0);
    const uint64_t signalled_ns = clock_ns(CLOCK_MONOTONIC);
    cr_expect(device_end(first.device, SIGTERM) == 0, "%s", file_text(first.device->err));
    expect_takeover_from(&first);
    cr_expect(timeline_read()->reigns[0].last_ns - signalled_ns > 4 * NS_PER_S,
              "it had its five seconds");
}

Test(run, a_failing_command_is_retried_and_then_tried_elsewhere)
{
    struct device *failing = &devices[0];
    struct device *bystander = &devices[1];
    struct device *sound = &devices[2];
    give_command(3, WORDS("--", STAMPER));
    failing->extra = WORDS("--", "sh", "-c", "echo \"$0\" >> tries; exit 3", "$literal words");
    bystander->verb = bystander->extra = NULL;
    site_share_seeds(3);
    device_start(failing);
    device_start(bystander);
    UNTIL(file_has("tries", "$literal words\n$literal words\n$literal words\n"));
    EXPECT_TEXT(file_text(failing->err), "ended with status 3; starting it again in 200 ms");
    device_start(sound);
    cr_expect(timeline_await_reign(0).device == sound);
    EXPECT_TEXT(file_text(failing->err), "offering it to another member");
}

Test(run, the_name_is_the_only_way_to_the_command)
{
    struct device *device = &devices[0];
    char *name = format("%0255d", 7);
    give_command(1, WORDS("--", STAMPER));
    device->verb = WORDS("run", name);
    site_form(1);
    const struct reign first = timeline_await_reign(0);
    EXPECT_EXIT(AT(device, "spawn", "twin", "covey.run"), 1, "under another name");
    EXPECT_EXIT(AT(device, "stop", name), 0, "");
    cr_expect(!process_exists(first.pid));
    timeline_await_reign(1);
    timeline_check();
}

Test(run, a_name_that_an_actor_has_is_refused)
{
    site_form(1);
    EXPECT_EXIT(AT(&devices[0], "spawn", "job", "echo"), 0, "");
    give_command(3, WORDS("--", STAMPER));
    EXPECT_EXIT(device_try(&devices[1]), 1, "job: an actor has this name");
    EXPECT_EXIT(AT(&devices[0], "spawn", "meter", "counter", "--singleton"), 0, "");
    devices[2].verb = WORDS("run", "meter");
    EXPECT_EXIT(device_try(&devices[2]), 1, "meter: an actor has this name");
    cr_expect(timeline_read()->count == 0);
}
