/* Remembers which of a sender's recent serial numbers have been seen. */
#ifndef GOSSIP_FRAMES_WINDOW_H
#define GOSSIP_FRAMES_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

enum {
    WINDOW_WORDS = 4,
    WINDOW_REACH = (WINDOW_WORDS - 1) * 64 /* a number this far behind the highest still counts */
};

/* Start it zeroed. */
struct window {
    uint64_t seen[WINDOW_WORDS]; /* a ring of bits, cleared a word at a time */
    uint32_t newest_word;
};

/* True at most once for each number. */
bool window_admit(struct window *window, uint32_t serial);

#endif
