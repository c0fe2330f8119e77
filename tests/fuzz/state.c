/* The state file. The input gets a good checksum, and a node starts from it and runs a while. */
#include <sodium.h>

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/scene.h"

enum {
    CHECKSUM_SIZE = crypto_generichash_BYTES_MIN
};

static void start_from(struct scene *scene, void *context)
{
    const struct bytes *contents = context;
    struct disk *disk = &scene->world.hosts[0].disk;
    uint8_t checksum[CHECKSUM_SIZE];
    crypto_generichash(checksum, sizeof checksum, contents->data, contents->size, NULL, 0);
    write_raw(&disk->file, contents->data, contents->size);
    write_raw(&disk->file, checksum, sizeof checksum);
    disk->has_file = true;
    if (!scene_start(scene, 0))
        return;
    scene_start(scene, 1);
    world_run_for(&scene->world, 3 * SECOND);
    covey_health health;
    covey_get_health(scene->systems[0], &health);
}

static void record_files(struct scene *scene, void *context)
{
    (void)context;
    const struct writer *file = &scene->world.hosts[0].disk.file;
    for (size_t i = 0; i < SCENE_HOSTS; i++) {
        scene_start(scene, i);
        for (int step = 0; step < 3; step++) {
            world_run_for(&scene->world, 2 * SECOND);
            if (file->size > CHECKSUM_SIZE)
                fuzz_add_seed(file->data, file->size - CHECKSUM_SIZE);
        }
    }
}

void fuzz_make_seeds(void)
{
    scene_play(record_files, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scene_play(start_from, &(struct bytes){data, size});
    return 0;
}
