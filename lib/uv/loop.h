/* What the files of lib/uv/ share. */
#ifndef LIB_UV_LOOP_H
#define LIB_UV_LOOP_H

#include <pthread.h>
#include <uv.h>

#include "base/list.h"
#include "lib/io.h"

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct sockets {
    struct io_listener listener;
    struct address bound;
    uint32_t scope; /* the interface of link-local addresses */
    struct io_stream *udp;
    struct io_stream *tcp;
    uv_timer_t accept_pause;
    struct list streams;
};

struct io {
    struct heap heap;
    uint64_t (*turn)(void *context);
    void (*closed)(void *context);
    void *context;

    uv_loop_t *loop;
    uv_idle_t turn_wanted; /* active while a turn is owed, which keeps the poll from blocking */
    uv_check_t after_poll;
    uv_timer_t alarm;
    uv_async_t wake;
    uv_idle_t spin;
    uint64_t alarm_at;
    uint64_t busy_poll;
    uint64_t spin_until;

    struct timespec coarse_tick;
    uint64_t coarse_now;

    struct sockets sockets;
    struct list chores;
    uv_async_t chore_finished;
    int state_directory; /* or -1 */

    size_t holds; /* handles and jobs that `closed` waits for */
    bool running; /* inside io_run() or io_poll() */
    bool closing;
    bool has_closed;
    bool free_wanted;
    uv_loop_t private_loop;
};

/* Counts off one of io->holds. The last one calls `closed`, which may free `io`. */
void io_release(struct io *io);

/* Asks for a turn, and keeps the loop spinning if the host chose that. */
void io_note_traffic(struct io *io);

void sockets_close(struct io *io);
struct address address_of_socket(const union socket_address *socket_address);

/* A blocking call on a thread of its own: user work may fill libuv's pool for as long as it likes,
 * and a lookup there could not be left behind. */
struct chore {
    void (*run)(struct chore *chore);  /* on its thread */
    void (*done)(struct chore *chore); /* on the loop; frees it */

    /* If set, closing does not wait: this frees the chore, on either thread. */
    void (*discard)(struct chore *chore);

    struct list entry;
    pthread_t thread;
    pthread_mutex_t lock;
    uv_async_t *signal; /* NULL once abandoned */
    bool finished;
};

int chore_start(struct io *io, struct chore *chore);
void chores_collect(struct io *io);
void chores_abandon(struct io *io);

#endif
