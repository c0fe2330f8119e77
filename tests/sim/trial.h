/* Playing one seed from start to end. */
#ifndef SIM_TRIAL_H
#define SIM_TRIAL_H

#include "tests/sim/scenarios/scenario.h"

enum {
    REAL_CRYPTO_EVERY = 16 /* seeds that are multiples of this use libsodium's own ciphers */
};

struct trial {
    const struct scenario *scenario; /* NULL for a random schedule */
    size_t nodes;                    /* of a random schedule; 0 lets the seed choose */
    uint64_t seed;
    enum verbosity verbosity;
};

struct verdict {
    char failure[1024]; /* "" if every promise held */
    uint64_t digest;
    uint64_t duration;
    unsigned instances;
    bool was_warned; /* that names may be lost */
    bool used_warning;
};

struct verdict trial_play(const struct trial *trial);

#endif
