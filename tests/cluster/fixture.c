#include "tests/cluster/fixture.h"

#include <stdio.h>
#include <stdlib.h>

#include "tests/cluster/probe.h"

struct rig rig;
struct rig_node *const nodes = rig.nodes;
struct tally tallies[RIG_NODES_MAX];
uint32_t notes[NOTES_MAX];
size_t note_count;
const covey_props probe_props = {.class_name = "probe", .timeout_ms = SPAWN_TIMEOUT_MS};

void prepare(size_t count)
{
    rig_open(&rig, &probe_class, 1);
    while (rig.count < count)
        rig_add(&rig);
}

void form(void)
{
    rig_form(&rig, rig.count);
}

void form_cluster(size_t count)
{
    prepare(count);
    form();
}

/* ---- Counting probes ---- */

struct tally *tally_of(const struct rig_node *node)
{
    return &tallies[node - nodes];
}

size_t total_attempts(void)
{
    size_t total = 0;
    for (size_t i = 0; i < rig.count; i++)
        total += tallies[i].attempts;
    return total;
}

size_t total_running(void)
{
    size_t total = 0;
    for (size_t i = 0; i < rig.count; i++)
        total += tallies[i].running;
    return total;
}

bool each_runs(size_t low, size_t high)
{
    for (size_t i = 0; i < rig.count; i++)
        if (nodes[i].system != NULL && (tallies[i].running < low || tallies[i].running > high))
            return false;
    return true;
}

/* ---- Names ---- */

const char *numbered(const char *prefix, size_t number)
{
    static char name[COVEY_NAME_MAX + 1];
    snprintf(name, sizeof name, "%s-%zu", prefix, number);
    return name;
}

static void expect_other_name(const covey_actor_info *actor, void *context)
{
    const char *const *name = context;
    cr_expect_str_neq(actor->name, *name);
}

void expect_free(const char *name)
{
    for (size_t i = 0; i < rig.count; i++) {
        covey_system *system = nodes[i].system;
        if (system == NULL)
            continue;
        covey_ref ref;
        RIG_UNTIL(&rig, covey_actor_of(system, name, &ref) == COVEY_NOT_FOUND);
        EXPECT_STATUS(rig_resolve(&nodes[i], name), COVEY_NOT_FOUND);
        uint64_t cursor = 0;
        do
            cr_assert_eq(covey_each_actor(system, &cursor, expect_other_name, &name), COVEY_OK);
        while (cursor != 0);
    }
}

void spawn_burst(struct rig_node *callers, size_t caller_count, const char *prefix, size_t count,
                 const covey_props *props, covey_strategy strategy)
{
    struct outcome *outcomes = calloc(count, sizeof *outcomes);
    if (outcomes == NULL)
        abort();
    for (size_t i = 0; i < count; i++) {
        const struct rig_node *caller = &callers[i % caller_count];
        outcome_begin(&outcomes[i], caller,
                      covey_spawn_on(caller->system, numbered(prefix, i), props, strategy,
                                     outcome_record, &outcomes[i]));
    }
    outcome_await(&rig, outcomes, count);
    for (size_t i = 0; i < count; i++)
        EXPECT_OK(outcomes[i]);
    free(outcomes);
}

/* ---- Mail ---- */

struct outcome ask(struct rig_node *from, const char *name, enum probe_tag tag, const char *text)
{
    return EXPECT_OK(rig_ask(from, covey_named(name), tag, text));
}

struct rig_node *host_of(struct rig_node *from, const char *name)
{
    struct outcome reply = ask(from, name, GET_HOST, "");
    return rig_node_at(&rig, reply.text);
}

uint64_t token_of(struct rig_node *from, const char *name)
{
    struct outcome reply = ask(from, name, GET_TOKEN, "");
    return strtoull(reply.text, NULL, 10);
}

void send_notes(struct rig_node *from, const char *name, uint32_t first, uint32_t count)
{
    for (uint32_t note = first; note < first + count; note++)
        if (covey_tell(from->system, covey_named(name), NOTE, &note, sizeof note) != COVEY_OK)
            cr_assert_fail("note %u: %s", note, covey_last_error(from->system));
}

void expect_notes(size_t count)
{
    RIG_UNTIL(&rig, note_count >= count);
    cr_assert_eq(note_count, count);
    for (size_t i = 0; i < count; i++)
        if (notes[i] != i)
            cr_assert_fail("note %u came in place of %zu", notes[i], i);
}

/* ---- Members ---- */

struct search {
    const char *address;
    size_t visited;
    struct sighting found;
};

static void match_member(const covey_member_info *member, void *context)
{
    struct search *search = context;
    size_t position = search->visited++;
    if (strcmp(member->address, search->address) != 0)
        return;
    search->found = (struct sighting){.known = true,
                                      .state = member->state,
                                      .position = position,
                                      .actors = member->actors,
                                      .witness = member->witness};
    snprintf(search->found.roles, sizeof search->found.roles, "%s", member->roles);
}

struct sighting sight(const struct rig_node *observer, const struct rig_node *subject)
{
    struct search search = {.address = subject->address};
    cr_assert_eq(covey_each_member(observer->system, match_member, &search), COVEY_OK);
    return search.found;
}

bool sees_coordinator(const struct rig_node *observer, const struct rig_node *coordinator)
{
    covey_health health = rig_health(observer);
    return strcmp(health.coordinator, coordinator->address) == 0;
}
