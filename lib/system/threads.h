/* The inbox through which other threads reach a system. */
#ifndef LIB_SYSTEM_THREADS_H
#define LIB_SYSTEM_THREADS_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/list.h"
#include "lib/mail/letters.h"

struct inbox {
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

/* Acts on what other threads have sent. */
void inbox_drain(covey_system *system);

/* Drains it for the last time. */
void inbox_close(covey_system *system);

#endif
