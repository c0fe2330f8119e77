#include <criterion/criterion.h>

#include "base/random.h"
#include "crdt/delta.h"

enum {
    OWNERS = 3,
    NAMES = 4,
    VERSIONS = 60,
    SEEDS = 500
};

TestSuite(registry, .timeout = 120);

struct replica {
    struct heap heap;
    struct registry registry;
    struct log logs[OWNERS];
};

struct version {
    size_t owner;
    size_t name;
    struct claim_fields fields;
};

/* Everything that the owners ever wrote, in order. */
struct history {
    struct version versions[VERSIONS];
    size_t count;
    uint64_t ends[OWNERS];
    bool is_gone[OWNERS];
};

static const uint8_t name_letters[NAMES] = {'a', 'b', 'c', 'd'};

static struct name_id id_of(size_t name)
{
    return name_id_of((struct bytes){&name_letters[name], 1});
}

static void ignore_change(void *context, struct name_id id, const struct claim *head)
{
    (void)context;
    (void)id;
    (void)head;
}

static void open_replica(struct replica *replica)
{
    replica->heap = heap_system();
    cr_assert(registry_init(&replica->registry, &replica->heap, 7, 1000));
    replica->registry.changed = ignore_change;
    for (size_t i = 0; i < OWNERS; i++)
        log_init(&replica->logs[i], i + 1);
}

static struct claim_record record_of(const struct version *version)
{
    return (struct claim_record){.fields = version->fields,
                                 .name = {&name_letters[version->name], 1},
                                 .ticks_left = RETENTION_TICKS};
}

static void deliver(struct replica *replica, const struct version *version)
{
    const struct claim_record record = record_of(version);
    cr_assert(registry_merge(&replica->registry, &replica->logs[version->owner], &record));
}

static bool is_latest(const struct history *history, size_t index)
{
    for (size_t later = index + 1; later < history->count; later++) {
        if (history->versions[later].fields.stamp == history->versions[index].fields.stamp)
            return false;
    }
    return true;
}

/* A new pending claim, or the next state of an open one; rivals are as unruly as can be. */
static void write_version(struct history *history, struct random *random)
{
    const size_t index = history->count;
    const size_t earlier = (size_t)random_below(random, index + 1);
    struct version version = {.owner = (size_t)random_below(random, OWNERS),
                              .name = (size_t)random_below(random, NAMES),
                              .fields = {.stamp = 1 + random_below(random, 50) * VERSIONS + index}};
    if (earlier < index && is_latest(history, earlier) &&
        history->versions[earlier].fields.state <= CLAIM_HELD) {
        static const uint8_t after_pending[] = {CLAIM_HELD, CLAIM_HELD, CLAIM_WITHDRAWN};
        static const uint8_t after_held[] = {CLAIM_HELD, CLAIM_RELEASED, CLAIM_STOPPED};
        version = history->versions[earlier];
        if (version.fields.state == CLAIM_PENDING) {
            version.fields.after = random_below(random, version.fields.stamp);
            version.fields.traits = (uint8_t)random_below(random, 2);
        }
        const uint8_t *next = version.fields.state == CLAIM_PENDING ? after_pending : after_held;
        version.fields.state = next[random_below(random, 3)];
    }
    version.fields.seq = ++history->ends[version.owner];
    history->versions[history->count++] = version;
}

static struct history make_history(struct random *random)
{
    struct history history = {0};
    while (history.count < VERSIONS)
        write_version(&history, random);
    for (size_t i = 0; i < OWNERS; i++)
        history.is_gone[i] = random_below(random, 3) == 0;
    return history;
}

static bool counts_for(const struct history *history, size_t index, size_t name)
{
    const struct version *version = &history->versions[index];
    return version->name == name && is_latest(history, index) &&
           version->fields.state != CLAIM_PENDING && version->fields.state != CLAIM_WITHDRAWN;
}

/* The winner rule, stated apart from the registry: the stamp of the head, or 0. */
static uint64_t expected_head(const struct history *history, size_t name)
{
    uint64_t after = 0;
    for (size_t i = 0; i < history->count; i++) {
        if (counts_for(history, i, name))
            after = max_u64(after, history->versions[i].fields.after);
    }
    uint64_t running = NEVER;
    uint64_t orphan = 0;
    uint64_t ended = 0;
    for (size_t i = 0; i < history->count; i++) {
        const struct claim_fields *fields = &history->versions[i].fields;
        if (!counts_for(history, i, name) || fields->stamp <= after)
            continue;
        if (fields->state == CLAIM_HELD && !history->is_gone[history->versions[i].owner])
            running = min_u64(running, fields->stamp);
        else if (fields->state != CLAIM_STOPPED && fields->traits == CLAIM_RELOCATABLE)
            orphan = max_u64(orphan, fields->stamp);
        else
            ended = max_u64(ended, fields->stamp);
    }
    if (running != NEVER)
        return running;
    return orphan != 0 ? orphan : ended;
}

static uint64_t head_stamp(const struct replica *replica, size_t name)
{
    const struct claim *head = registry_head(&replica->registry, id_of(name));
    return head == NULL ? 0 : head->fields.stamp;
}

static void bury(struct replica *replica, size_t owner)
{
    log_set_standing(&replica->logs[owner], OWNER_GONE);
    while (registry_settle(&replica->registry, &replica->logs[owner], 2))
        continue;
}

static void pass_tick(struct replica *replica)
{
    registry_tick(&replica->registry);
    registry_forget(&replica->registry, SIZE_MAX);
}

static void learn_of_deaths(struct replica *replica, const struct history *history)
{
    for (size_t i = 0; i < OWNERS; i++) {
        if (history->is_gone[i])
            bury(replica, i);
    }
}

Test(registry, replicas_agree_on_every_winner_in_any_order_of_delivery)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct random random = {seed};
        const struct history history = make_history(&random);
        struct replica replica;
        open_replica(&replica);
        const uint64_t deaths_at = random_below(&random, VERSIONS);
        const size_t start = (size_t)random_below(&random, VERSIONS);
        for (size_t i = 0; i < VERSIONS; i++) {
            deliver(&replica, &history.versions[random_below(&random, VERSIONS)]);
            deliver(&replica, &history.versions[(start + i * 7) % VERSIONS]);
            if (i == deaths_at)
                learn_of_deaths(&replica, &history);
        }
        for (size_t name = 0; name < NAMES; name++)
            cr_assert_eq(head_stamp(&replica, name), expected_head(&history, name), "seed %u",
                         (unsigned)seed);
        registry_free(&replica.registry);
    }
}

/* Sends one chunk of one log, over the wire format. */
static void send_chunk(struct replica *to, struct replica *from, size_t owner, size_t limit)
{
    struct writer writer = {.heap = &from->heap};
    write_delta(&writer, &from->registry, &from->logs[owner], to->logs[owner].position,
                (struct delta_budget){.limit = limit});
    struct reader reader = reader_of(writer_bytes(&writer));
    cr_assert_eq(delta_merge(&to->registry, &to->logs[owner], &reader), DELTA_MERGED);
    writer_free(&writer);
}

static void merge_into(struct replica *to, struct replica *from)
{
    for (size_t owner = 0; owner < OWNERS; owner++)
        send_chunk(to, from, owner, SIZE_MAX);
}

/* Adds the next version to a replica as its owner would. */
static void replay(struct replica *replica, const struct version *version)
{
    deliver(replica, version);
    log_advance(&replica->logs[version->owner], version->fields.seq, version->fields.seq);
}

/* A replica that has a random prefix of each log. */
static void open_partial(struct replica *replica, const struct history *history, uint64_t seed)
{
    struct random random = {seed};
    uint64_t known[OWNERS];
    for (size_t i = 0; i < OWNERS; i++)
        known[i] = random_below(&random, history->ends[i] + 1);
    open_replica(replica);
    for (size_t i = 0; i < history->count; i++) {
        if (history->versions[i].fields.seq <= known[history->versions[i].owner])
            replay(replica, &history->versions[i]);
    }
}

static uint64_t digest_of(struct replica *replica)
{
    uint64_t digest = 0;
    for (size_t name = 0; name < NAMES; name++)
        digest = mix_u64(digest + head_stamp(replica, name));
    for (size_t owner = 0; owner < OWNERS; owner++) {
        LIST_EACH(entry, &replica->logs[owner].claims)
            digest =
                mix_u64(digest + claim_in_log(entry)->fields.seq) + claim_in_log(entry)->is_head;
    }
    return digest;
}

/* Merges three partial replicas by a plan such as "bc ab": c into b, then b into a. Returns the
 * digest of the last one merged into. */
static uint64_t merge_by_plan(const struct history *history, uint64_t seed, const char *plan)
{
    struct replica replicas[3];
    for (size_t i = 0; i < COUNT_OF(replicas); i++)
        open_partial(&replicas[i], history, seed * 3 + i);
    struct replica *result = &replicas[0];
    for (; *plan != '\0'; plan += plan[2] == ' ' ? 3 : 2) {
        result = &replicas[plan[0] - 'a'];
        merge_into(result, &replicas[plan[1] - 'a']);
    }
    const uint64_t digest = digest_of(result);
    for (size_t i = 0; i < COUNT_OF(replicas); i++)
        registry_free(&replicas[i].registry);
    return digest;
}

Test(registry, merging_is_commutative_associative_and_idempotent)
{
    size_t effective_merges = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct random random = {seed};
        const struct history history = make_history(&random);
        const uint64_t ab = merge_by_plan(&history, seed, "ab");
        cr_assert_eq(ab, merge_by_plan(&history, seed, "ba"));
        cr_assert_eq(ab, merge_by_plan(&history, seed, "ab ab aa"));
        cr_assert_eq(merge_by_plan(&history, seed, "ab ac"),
                     merge_by_plan(&history, seed, "bc ab"));
        effective_merges += ab != merge_by_plan(&history, seed, "") ? 1 : 0;
    }
    cr_assert_lt(SEEDS / 2, effective_merges);
}

static bool has_version_or_later(struct replica *replica, const struct version *version)
{
    LIST_EACH(entry, &replica->logs[version->owner].claims) {
        const struct claim_fields *fields = &claim_in_log(entry)->fields;
        if (fields->stamp == version->fields.stamp && fields->seq >= version->fields.seq)
            return true;
    }
    return false;
}

/* A witness vouches for every claim up to `whole`, so it must really have them. */
Test(registry, a_copy_made_in_chunks_from_several_sources_has_all_that_it_calls_whole)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct random random = {seed};
        const struct history history = make_history(&random);
        struct replica replicas[4];
        for (size_t i = 0; i < COUNT_OF(replicas); i++)
            open_replica(&replicas[i]);
        for (size_t i = 0; i < history.count; i++) {
            replay(&replicas[0], &history.versions[i]);
            for (int chunks = 0; chunks < 3; chunks++) {
                struct replica *to = &replicas[1 + random_below(&random, 3)];
                send_chunk(to, &replicas[random_below(&random, 4)], history.versions[i].owner,
                           (size_t)random_below(&random, 120));
                for (size_t j = 0; j <= i; j++) {
                    const struct version *version = &history.versions[j];
                    if (version->fields.seq <= to->logs[version->owner].whole &&
                        !has_version_or_later(to, version))
                        cr_assert_fail("seed %u", (unsigned)seed);
                }
            }
        }
        for (size_t i = 0; i < COUNT_OF(replicas); i++)
            registry_free(&replicas[i].registry);
    }
}

Test(registry, a_stop_is_remembered_for_the_retention_and_then_costs_nothing)
{
    const struct version orphan = {
        .fields = {.stamp = 5, .seq = 1, .state = CLAIM_HELD, .traits = CLAIM_RELOCATABLE}};
    const struct version stop = {
        .owner = 1, .fields = {.stamp = 9, .after = 5, .seq = 1, .state = CLAIM_STOPPED}};
    struct replica replica;
    open_replica(&replica);
    replay(&replica, &orphan);
    bury(&replica, 0);
    for (int tick = 0; tick < 3 * RETENTION_TICKS; tick++)
        pass_tick(&replica);
    cr_assert(claim_is_orphan(registry_head(&replica.registry, id_of(0))));

    replay(&replica, &stop);
    for (int tick = 0; tick < RETENTION_TICKS; tick++) {
        cr_assert_eq(head_stamp(&replica, 0), 9);
        pass_tick(&replica);
    }
    cr_assert_eq(replica.registry.claim_count, 0);
    cr_assert_eq(replica.registry.forgotten_stamp, 9);
    deliver(&replica, &orphan);
    cr_assert_eq(replica.registry.claim_count, 0, "a late copy must not bring it back");
    registry_free(&replica.registry);
}
