/* The inbox through which other threads reach a system. */
#ifndef LIB_SYSTEM_THREADS_H
#define LIB_SYSTEM_THREADS_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/list.h"
#include "lib/mail/letters.h"

struct inbox {
    struct letters taken; /* the loop's own: collected, but not yet carried out */
    atomic_bool has_mail; /* spares a turn the lock */
    pthread_mutex_t lock; /* for all of the rest */
    struct letters letters;
    struct chunk_pool chunks;
    struct list full_targets;
    pthread_t loop_thread; /* only that thread writes these two */
    bool has_loop_thread;
    bool closed;
};

void inbox_init(struct inbox *inbox, const struct heap *heap);
void inbox_free(struct inbox *inbox);

/* Takes what other threads have sent, once the last lot is done. */
void inbox_collect(covey_system *system);

/* Acts on what was taken, while the turn has budget. */
void inbox_work(covey_system *system);

/* Takes the rest, and refuses any more. */
void inbox_close(covey_system *system);

#endif
