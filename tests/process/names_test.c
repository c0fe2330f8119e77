/* Unique names and recovery, between five processes. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/process/timeline.h"

TestSuite(names, .init = site_open, .fini = site_close, .timeout = TEST_TIMEOUT_S);

enum {
    NODES = 5,
    RACES = 2000,
    WORKERS = 20
};

/* Each node asks for the winner as soon as its own spawn has returned. */
static void race_for(const char *name, int first)
{
    struct fault fault = {0};
    for (int turn = 0; turn < NODES; turn++) {
        struct device *racer = &devices[(first + turn) % NODES];
        client_send(&racer->client, spawn_request(name, "echo", racer->address, NULL), &fault);
        client_send(&racer->client, ask_request(name, ""), &fault);
    }
    int winners = 0;
    const char *winner = "";
    for (int i = 0; i < NODES; i++) {
        if (keep_json(client_result(&devices[i].client, &fault))) {
            winners++;
            winner = devices[i].address;
        } else if (!fault_is(&fault, COVEY_ALREADY_EXISTS)) {
            cr_assert_fail("%s: %s: %s", name, fault.code, fault.message);
        }
    }
    cr_assert(winners == 1, "%s has %d winners", name, winners);
    for (int i = 0; i < NODES; i++) {
        const json_t *answer = keep_json(client_result(&devices[i].client, &fault));
        if (strcmp(text_at(answer, "reply"), winner) != 0)
            cr_assert_fail("%s: %s", name, answer ? "a loser answered" : fault.message);
    }
}

Test(names, five_processes_race_and_one_wins)
{
    site_form(NODES);
    for (int i = 0; i < RACES; i++) {
        /* Every other race is for a name that was stopped a moment ago. */
        const char *name = format("prize-%d", i / 2);
        race_for(name, i);
        struct fault fault = {0};
        if (i % 2 == 0 &&
            !keep_json(client_call(&devices[i % NODES].client,
                                   json_pack("{ss ss}", "verb", "stop", "name", name), &fault)))
            cr_assert_fail("stop %s: %s", name, fault.message);
    }
    long long constructors = 0;
    for (int i = 0; i < NODES; i++)
        constructors += device_metric(&devices[i], "covey_actor_starts_total");
    cr_expect(constructors == RACES, "%lld constructors ran", constructors);
}

/* The first device founds alone, and is the only seed of the others. */
static void grow_cluster(void)
{
    for (int i = 0; i < NODES; i++) {
        devices[i].seeds = i > 0 ? devices[0].address : NULL;
        device_start(&devices[i]);
    }
    UNTIL(site_settled(NODES));
}

static bool balanced(struct device *observer)
{
    const json_t *actors = device_get(observer, "actors");
    int counts[SITE_NODES] = {0};
    for (size_t i = 0; i < json_array_size(actors); i++) {
        const struct device *host = site_device_at(text_at(json_array_get(actors, i), "node"));
        if (!host || host->pid == 0)
            return false;
        counts[host - devices]++;
    }
    for (int i = 0; i < NODES; i++)
        for (int j = 0; j < NODES; j++)
            if (devices[i].pid != 0 && devices[j].pid != 0 && counts[i] > counts[j] + 1)
                return false;
    return true;
}

static void survive_the_death_of(struct device *victim)
{
    struct device *caller = site_other(victim);
    for (int i = 0; i < WORKERS; i++)
        EXPECT_EXIT(AT(caller, "spawn", format("w%d", i), "echo", format("arg %d", i), "--on",
                       "round-robin"),
                    0, "");
    EXPECT_EXIT(AT(victim, "spawn", "pinned", "echo", "--no-relocate"), 0, "");
    EXPECT_EXIT(AT(caller, "spawn", "meter", "counter", "--singleton"), 0,
                site_coordinator()->address);
    cr_expect_str_eq(device_ask(caller, "meter", ""), "1");

    const uint64_t killed_ms = clock_ms();
    device_end(victim, SIGKILL);
    cr_expect_str_eq(device_insist(caller, "meter", ""), "2");
    const uint64_t outage_ms = clock_ms() - killed_ms;
    cr_expect(outage_ms <= FAILOVER_MS, "the singleton took %" PRIu64 " ms", outage_ms);
    cr_expect(device_host_of(caller, "meter") == site_coordinator());

    for (int i = 0; i < WORKERS; i++)
        cr_expect_str_eq(device_insist(caller, format("w%d", i), "!"), format("arg %d!", i));
    UNTIL(balanced(caller));
    cr_expect_str_eq(device_ask(caller, "pinned", ""), "not_found");
    EXPECT_EXIT(AT(caller, "spawn", "pinned", "echo"), 0, caller->address);

    device_start(victim);
    UNTIL(site_settled(NODES));
    cr_expect(site_coordinator() != victim, "a restarted node is the youngest");
    cr_expect_str_eq(device_ask(victim, "meter", ""), "3");
}

Test(names, the_founder_and_only_seed_is_killed)
{
    grow_cluster();
    cr_assert(site_coordinator() == &devices[0]);
    survive_the_death_of(&devices[0]);
}

Test(names, the_coordinator_of_five_founders_is_killed)
{
    site_form(NODES);
    survive_the_death_of(site_coordinator());
}

Test(names, an_ordinary_member_is_killed)
{
    grow_cluster();
    survive_the_death_of(&devices[3]);
}

static void expect_higher(const char **last, const char *id)
{
    cr_expect(strspn(id, "0123456789") == strlen(id), "'%s' is not an id", id);
    cr_expect(strlen(id) > strlen(*last) || (strlen(id) == strlen(*last) && strcmp(id, *last) > 0),
              "%s followed %s", id, *last);
    *last = id;
}

Test(names, a_rolling_restart_loses_nothing)
{
    enum {
        TELLS = 200
    };
    site_form(3);
    EXPECT_EXIT(AT(&devices[0], "spawn", "meter", "counter", "--singleton"), 0, "");
    EXPECT_EXIT(AT(&devices[0], "spawn", "ids", "sequencer", "--singleton"), 0, "");
    EXPECT_EXIT(AT(&devices[0], "spawn", "clock", "ticker", "--singleton"), 0, "");
    const char *id = "";
    long count = 0;
    for (int round = 0; round < 3; round++) {
        struct device *leaver = site_coordinator();
        struct device *caller = site_other(leaver);
        kill(leaver->pid, SIGTERM);
        while (process_exists(leaver->pid)) {
            struct fault fault = {0};
            for (int i = 0; i < TELLS; i++, count++)
                if (!keep_json(client_call(
                        &caller->client,
                        json_pack("{ss ss ss}", "verb", "tell", "name", "meter", "text", ""),
                        &fault)))
                    cr_assert_fail("%s", fault.message);
            cr_assert_str_eq(device_ask(caller, "meter", ""), format("%ld", ++count));
            expect_higher(&id, device_ask(caller, "ids", ""));
            clock_sleep_ms(10);
        }
        cr_expect(device_end(leaver, 0) == 0, "%s", file_text(leaver->err));
        device_start(leaver);
        UNTIL(site_settled(3));
        cr_expect_str_eq(device_ask(leaver, "meter", ""), format("%ld", ++count));
        expect_higher(&id, device_ask(leaver, "ids", ""));
    }
    timeline_check();
    cr_expect(timeline_read()->count == 4);
}

Test(names, ids_rise_across_a_crash_and_a_power_cut)
{
    site_form(3);
    const char *id = "";
    EXPECT_EXIT(AT(&devices[0], "spawn", "ids", "sequencer", "--singleton"), 0, "");
    for (int i = 0; i < 12; i++)
        expect_higher(&id, device_ask(&devices[i % 3], "ids", ""));
    struct device *victim = site_coordinator();
    device_end(victim, SIGKILL);
    expect_higher(&id, device_insist(site_other(victim), "ids", ""));

    device_end(site_other(NULL), SIGKILL);
    device_end(site_other(NULL), SIGKILL);
    site_form(3);
    EXPECT_EXIT(AT(&devices[0], "spawn", "ids", "sequencer", "--singleton"), 0, "");
    expect_higher(&id, device_ask(&devices[0], "ids", ""));
}
