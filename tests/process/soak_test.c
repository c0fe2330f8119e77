/* Five processes under mail, name churn and a kill every few seconds. COVEY_SOAK_SECONDS sets how
 * long. One node is never killed: it makes the calls, and shows whether memory stays flat. The
 * singletons need a role that it lacks, so that they keep failing over. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/common/sockets.h"
#include "tests/process/timeline.h"

enum {
    NODES = 5,
    NAMES = 200,
    STEP_MS = 10,
    KILL_EVERY_MS = 4000,
    DOWN_AT_MOST_MS = 3000
};

static struct device *const keeper = &devices[NODES - 1];

static struct {
    uint32_t seconds;
    unsigned short seed[3];
    unsigned next_name;
    unsigned names[NAMES]; /* each acknowledged and not yet stopped, or 0 */
    struct device *victim; /* the latest */
    uint64_t next_fault_ms;
    long long count;
    unsigned kills, spawns, stops, replies, errors;
} soak;

static void open_soak(void)
{
    const char *seconds = environment_value("COVEY_SOAK_SECONDS");
    struct fault fault = {0};
    cr_assert(text_to_number(seconds ? seconds : "20", 10, 3000, &soak.seconds, &fault), "%s",
              fault.message);
    site_open();
}

TestSuite(soak, .init = open_soak, .fini = site_close, .timeout = 3600);

static unsigned pick(unsigned count)
{
    return (unsigned)nrand48(soak.seed) % count;
}

static char *name_of(unsigned number, char name[16])
{
    snprintf(name, 16, "n%u", number);
    return name;
}

/* Calls may fail around a kill, and must not hold up the next one for long. */
static json_t *attempt(json_t *request, struct fault *fault)
{
    if (strcmp(text_at(request, "verb"), "stop") != 0)
        json_object_set_new(request, "timeout-ms", json_integer(200));
    json_t *result = client_call(&keeper->client, request, fault);
    soak.errors += !result;
    return result;
}

static bool attempt_stop(const char *name)
{
    struct fault fault;
    json_t *result = attempt(json_pack("{ss ss}", "verb", "stop", "name", name), &fault);
    json_decref(result);
    return result != NULL;
}

/* A name whose spawn or stop failed may or may not exist, and is left out of the reckoning. */
static void churn(unsigned *slot)
{
    char name[16];
    if (*slot != 0) {
        soak.stops += attempt_stop(name_of(*slot, name));
        *slot = 0;
    }
    struct fault fault;
    name_of(++soak.next_name, name);
    json_t *result = attempt(spawn_request(name, "echo", name, "round-robin"), &fault);
    if (result) {
        *slot = soak.next_name;
        soak.spawns++;
    }
    json_decref(result);
}

static void ask_worker(unsigned number)
{
    char name[16];
    struct fault fault;
    json_t *result = attempt(ask_request(name_of(number, name), ""), &fault);
    if (result ? strcmp(text_at(result, "reply"), name) != 0 : fault_is(&fault, COVEY_NOT_FOUND))
        cr_assert_fail("%s was lost: %s", name, result ? text_at(result, "reply") : fault.message);
    soak.replies += result != NULL;
    json_decref(result);
}

static void ask_counter(void)
{
    struct fault fault;
    json_t *result = attempt(ask_request("meter", ""), &fault);
    if (!result)
        return;
    const long long count = strtoll(text_at(result, "reply"), NULL, 10);
    if (count <= soak.count)
        cr_assert_fail("the count went from %lld to %lld", soak.count, count);
    soak.count = count;
    soak.replies++;
    json_decref(result);
}

/* The next kill waits for the last victim to be back, since names live in memory. */
static void inflict(void)
{
    if (clock_ms() < soak.next_fault_ms)
        return;
    if (soak.victim && soak.victim->pid == 0) {
        device_start(soak.victim);
        soak.next_fault_ms = clock_ms() + KILL_EVERY_MS - DOWN_AT_MOST_MS / 2;
    } else if (!soak.victim || device_serves(soak.victim)) {
        const struct timeline *timeline = timeline_read();
        soak.victim = soak.kills++ % 2 ? &devices[pick(NODES - 1)]
                                       : timeline->reigns[timeline->count - 1].device;
        device_end(soak.victim, SIGKILL);
        soak.next_fault_ms = clock_ms() + pick(DOWN_AT_MOST_MS);
    }
}

struct footprint {
    long rss_kib;
    int descriptors; /* at their peak */
};

static struct footprint run_for(uint64_t duration_ms)
{
    struct footprint footprint = {0};
    const uint64_t end_ms = clock_ms() + duration_ms;
    for (unsigned step = 0; clock_ms() < end_ms; step++, clock_sleep_ms(STEP_MS)) {
        inflict();
        churn(&soak.names[pick(NAMES)]);
        const unsigned number = soak.names[pick(NAMES)];
        if (number != 0)
            ask_worker(number);
        ask_counter();
        const int descriptors = process_descriptors(keeper->pid);
        if (descriptors > footprint.descriptors)
            footprint.descriptors = descriptors;
    }
    footprint.rss_kib = process_rss_kib(keeper->pid);
    return footprint;
}

Test(soak, nothing_overlaps_is_lost_or_grows)
{
    char **mortal = WORDS("--role", "mortal");
    for (struct device *each = devices; each < keeper; each++)
        each->extra = mortal;
    site_form(NODES);
    EXPECT_EXIT(AT(keeper, "spawn", "clock", "ticker", "--singleton", "--role", "mortal"), 0, "");
    EXPECT_EXIT(AT(keeper, "spawn", "meter", "counter", "--singleton", "--role", "mortal"), 0, "");
    for (size_t i = 0; i < NAMES; i++)
        churn(&soak.names[i]);
    timeline_await_reign(0);

    const struct footprint halfway = run_for(soak.seconds * UINT64_C(500));
    const struct footprint end = run_for(soak.seconds * UINT64_C(500));
    if (soak.victim->pid == 0)
        device_start(soak.victim);
    UNTIL(site_settled(NODES));
    for (size_t i = 0; i < NAMES; i++) {
        char name[16];
        if (soak.names[i] != 0)
            cr_expect_str_eq(device_insist(&devices[i % NODES], name_of(soak.names[i], name), ""),
                             name);
    }
    const uint64_t gap_ms = timeline_check();

    printf("%" PRIu32 " s: %u kills, %u spawns, %u stops, %u replies, %u failed calls; %zu ticker "
           "instances, at most %" PRIu64
           " ms apart\nhalfway and at the end: %ld and %ld KiB, at most %d and %d descriptors\n",
           soak.seconds, soak.kills, soak.spawns, soak.stops, soak.replies, soak.errors,
           timeline_read()->count, gap_ms, halfway.rss_kib, end.rss_kib, halfway.descriptors,
           end.descriptors);
    cr_expect(soak.kills >= 2 && soak.stops > 0 && soak.count > 0);
    /* Stopped names are remembered for a minute, so memory is level only after that. */
    const long slack_kib = halfway.rss_kib / (soak.seconds / 2 > 60 ? 10 : 4);
    cr_expect(end.rss_kib > 0 && end.rss_kib <= halfway.rss_kib + slack_kib, "memory grows");
    cr_expect(end.descriptors <= halfway.descriptors + NODES, "descriptors grow");
}
