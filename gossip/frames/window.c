#include "gossip/frames/window.h"

bool window_admit(struct window *window, uint32_t serial)
{
    const uint32_t word = serial / 64;
    if (word + WINDOW_WORDS <= window->newest_word)
        return false;
    if (word > window->newest_word) {
        for (uint32_t i = 1; i <= word - window->newest_word && i <= WINDOW_WORDS; i++)
            window->seen[(window->newest_word + i) % WINDOW_WORDS] = 0;
        window->newest_word = word;
    }
    uint64_t *bits = &window->seen[word % WINDOW_WORDS];
    const uint64_t bit = UINT64_C(1) << (serial % 64);
    const bool is_new = (*bits & bit) == 0;
    *bits |= bit;
    return is_new;
}
