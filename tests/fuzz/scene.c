#include "tests/fuzz/scene.h"

#include "lib/address_text.h"
#include "tests/fuzz/fuzz.h"

static void ignore_host(struct host *host)
{
    (void)host;
}

bool scene_start(struct scene *scene, size_t index)
{
    struct host *host = &scene->world.hosts[index];
    const struct address_text bind = address_text(&host->address);
    const struct address_text seed = address_text(&scene->world.hosts[0].address);
    const covey_cluster_options cluster = {.keys = FUZZ_KEY,
                                           .bind = bind.text,
                                           .seeds = seed.text,
                                           .state_dir = "state",
                                           .roles = index == 1 ? "gpu" : NULL};
    const covey_options options = {
        .loop = host_loop(host),
        .cluster = &cluster,
        .allocator = {host->arena.heap.resize, host->arena.heap.context}};
    return covey_create(&options, &scene->systems[index], NULL) == COVEY_OK;
}

void scene_crash(struct scene *scene, size_t index)
{
    if (scene->systems[index] != NULL)
        covey_destroy(scene->systems[index]);
    scene->systems[index] = NULL;
}

void scene_play(void (*script)(struct scene *scene, void *context), void *context)
{
    static struct scene scene;
    scene = (struct scene){0};
    struct world *world = &scene.world;
    world_init(world, 1, QUIET);
    if (setjmp(world->on_failure) != 0)
        fuzz_require(false, world->failure);
    world->after_turn = ignore_host;
    world->on_store = ignore_host;
    world_add_hosts(world, SCENE_HOSTS);
    for (size_t i = 0; i < SCENE_HOSTS; i++)
        host_power_on(&world->hosts[i]);

    script(&scene, context);

    for (size_t i = 0; i < SCENE_HOSTS; i++)
        scene_crash(&scene, i);
    world_run_for(world, SECOND);
    for (size_t i = 0; i < SCENE_HOSTS; i++)
        fuzz_require(world->hosts[i].arena.bytes == 0, "nothing leaks");
    world_free(world);
}
