#include "tests/sim/trial.h"

#include <string.h>

#include "tests/sim/random/schedule.h"
#include "tests/sim/stand_ins.h"

static void play_until_failure(struct sim *sim, const struct trial *trial)
{
    if (setjmp(sim->world.on_failure) != 0)
        return;
    if (trial->scenario != NULL)
        trial->scenario->play(sim);
    else
        schedule_play(sim, trial->nodes);
}

struct verdict trial_play(const struct trial *trial)
{
    struct sim sim = {.seed = trial->seed};
    world_init(&sim.world, trial->seed, trial->verbosity);
    ledger_init(&sim.ledger, &sim.world);
    stand_ins_enable(trial->seed % REAL_CRYPTO_EVERY != 0);
    play_until_failure(&sim, trial);

    struct verdict verdict = {
        .digest = sim.world.digest,
        .duration = sim.world.now,
        .was_warned = sim.ledger.warned_at != 0,
        .used_warning = sim.ledger.used_warning,
    };
    memcpy(verdict.failure, sim.world.failure, sizeof verdict.failure);
    LIST_EACH(link, &sim.ledger.all_names)
        verdict.instances += CONTAINER_OF(link, struct name, link)->starts;
    world_free(&sim.world);
    return verdict;
}
