#include "tests/fuzz/conversation.h"

#include <stdio.h>
#include <stdlib.h>

#include "lib/address_text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/scene.h"

enum {
    WORKERS = 6,
    BULK_BYTES = 3000, /* too much for a datagram */
    FLOOD_LETTERS = 12 /* of BULK_BYTES: more than a first window */
};

enum {
    TAG_PLAIN,
    TAG_FORWARD,
    TAG_WATCH,
    TAG_SAVE,
    TAG_FAIL,
    TAG_RELEASE,
    TAGS
};

static struct {
    bool records_seeds;
    uint64_t messages;
    uint64_t victim;
    struct bytes replacement;
    uint64_t damaged_copies;
    struct random random;
} tap;

/* ---- Tampering ---- */

/* Messages of one size are mostly alike, and each seed costs a whole run. */
static void record_seed(uint64_t number, struct bytes message)
{
    static bool has_size[512];
    bool *is_known = &has_size[message.size / 2 % COUNT_OF(has_size)];
    if (*is_known)
        return;
    *is_known = true;
    const struct heap heap = heap_system();
    struct writer seed = {.heap = &heap};
    write_varint(&seed, number);
    write_u8(&seed, (uint8_t)number);
    write_raw(&seed, message.data, message.size);
    fuzz_add_seed(seed.data, seed.size);
    writer_free(&seed);
}

static void damage(uint8_t *data, size_t size)
{
    static const uint8_t edges[] = {0, 1, 0x7f, 0x80, 0xff};
    uint8_t *byte = &data[random_below(&tap.random, size)];
    const uint64_t draw = random_u64(&tap.random);
    if (draw % 2 == 0)
        *byte = edges[draw / 2 % COUNT_OF(edges)];
    else
        *byte ^= (uint8_t)(1U << draw / 2 % 8);
}

void conversation_intercept(struct bytes message, void (*decode)(void *context, struct bytes),
                            void *context)
{
    const uint64_t number = tap.messages++;
    if (tap.records_seeds)
        record_seed(number, message);
    if (number == tap.victim)
        message = tap.replacement;
    const bool damages =
        number > tap.victim && number - tap.victim <= tap.damaged_copies && message.size > 0;
    for (int copies = damages ? 2 : 1; copies > 0; copies--) {
        uint8_t *copy = fuzz_copy(message.data, message.size);
        if (copies == 2)
            damage(copy, message.size);
        decode(context, (struct bytes){copy, message.size});
        free(copy);
    }
}

/* ---- The repertoire ---- */

static const uint8_t bulk[BULK_BYTES];

static covey_status receive(covey_actor *self, const covey_message *message)
{
    const covey_ref singleton = covey_named("singleton");
    if (message->tag == TAG_FORWARD && !covey_ref_equal(covey_self(self), singleton))
        return covey_forward(self, singleton);
    if (message->tag == TAG_FAIL)
        return covey_fail(self, "as asked");
    if (message->tag == TAG_WATCH)
        covey_watch(self, covey_named("worker0"));
    else if (message->tag == TAG_SAVE)
        covey_save(self, message->data, message->size, NULL, NULL);
    else if (message->tag == TAG_RELEASE)
        covey_release(self);
    else if (message->wants_reply)
        covey_reply(self, TAG_PLAIN, message->data, message->size);
    return COVEY_OK;
}

struct worker_name {
    char text[16];
};

static struct worker_name worker(unsigned number)
{
    struct worker_name name;
    (void)snprintf(name.text, sizeof name.text, "worker%u", number % WORKERS);
    return name;
}

static void start(struct scene *scene, size_t index)
{
    static const covey_class actor = {.name = "actor", .receive = receive};
    if (scene_start(scene, index))
        covey_register(scene->systems[index], &actor);
}

static void spawn_all(covey_system *system, unsigned node)
{
    covey_spawn_singleton(system, "singleton", &(covey_props){.class_name = "actor"}, NULL, NULL);
    for (unsigned i = 0; i < WORKERS / 2; i++) {
        const covey_props props = {.class_name = "actor",
                                   .args = {0, bulk, i == 0 ? 1500 : i},
                                   .role = i == 2 ? "gpu" : NULL};
        covey_spawn_on(system, worker(2 * node + i).text, &props, (covey_strategy)((node + i) % 4),
                       NULL, NULL);
    }
    covey_resolve(system, "nobody", NULL, NULL);
}

static void send_mail(covey_system *system, unsigned node)
{
    for (unsigned tag = 0; tag < TAGS; tag++)
        covey_ask(system, covey_named(worker(node + tag).text), tag, "text", 4, 500, NULL, NULL);
}

static void flood(covey_system *system, unsigned node)
{
    for (unsigned i = 0; i < FLOOD_LETTERS; i++)
        covey_tell(system, covey_named(worker(node).text), TAG_PLAIN, bulk, sizeof bulk);
}

static void reach_local_actor(struct scene *scene)
{
    covey_ref local = {0};
    covey_spawn_local(scene->systems[0], &(covey_props){.class_name = "actor"}, &local);
    covey_ask(scene->systems[1], local, TAG_PLAIN, NULL, 0, 500, NULL, NULL);
    covey_stop(scene->systems[2], local, NULL, NULL);
}

static void on_three(struct scene *scene, void (*action)(covey_system *, unsigned node))
{
    for (unsigned i = 0; i < 3; i++)
        action(scene->systems[i], i);
    world_run_for(&scene->world, 100 * MILLISECOND);
}

static void converse(struct scene *scene, void *context)
{
    (void)context;
    struct world *world = &scene->world;
    for (size_t i = 0; i < 3; i++)
        start(scene, i);
    world_run_for(world, 4500 * MILLISECOND);
    on_three(scene, spawn_all);
    on_three(scene, send_mail);
    reach_local_actor(scene);
    covey_stop(scene->systems[1], covey_named("worker0"), NULL, NULL);
    on_three(scene, flood);

    start(scene, 3);
    covey_shutdown(scene->systems[0], NULL, NULL);
    for (unsigned i = 0; i < 8; i++) {
        send_mail(scene->systems[1], i);
        world_run_for(world, MILLISECOND << i);
    }
    world_run_for(world, 2500 * MILLISECOND);
    scene_crash(scene, 2);
    covey_down(scene->systems[1], address_text(&world->hosts[2].address).text, NULL, NULL);
    world_run_for(world, 3 * SECOND);
    covey_health health;
    covey_get_health(scene->systems[1], &health);
}

void fuzz_make_seeds(void)
{
    tap.records_seeds = true;
    tap.victim = NEVER;
    scene_play(converse, NULL);
    tap.records_seeds = false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader input = reader_of((struct bytes){data, size});
    tap.messages = 0;
    tap.victim = read_varint(&input);
    tap.damaged_copies = read_u8(&input);
    tap.replacement = read_raw(&input, input.left);
    tap.random.state = 0;
    for (size_t i = 0; i < size; i++)
        tap.random.state = mix_u64(tap.random.state + data[i]);
    scene_play(converse, NULL);
    return 0;
}
