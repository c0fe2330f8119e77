/* Everything that the library takes from the outside world: time, randomness, sockets, DNS, one
 * file and a thread pool. lib/uv/ implements it on libuv, and the simulator on a virtual world, so
 * all code above this header runs unchanged in both.
 *
 * Calls that can fail return 0 or a negative libuv error code. No callback runs inside a call. */
#ifndef LIB_IO_H
#define LIB_IO_H

#include "base/address.h"

struct io;
struct io_stream;
struct uv_loop_s;

/* ---- The loop ---- */

struct io_options {
    const struct heap *heap; /* copied */
    struct uv_loop_s *loop;  /* NULL for a private one */
    uint32_t busy_poll_us;

    /* Does the system's pending work, and returns when it next wants a turn: 0 for as soon as the
     * sockets have been polled, or a time, or NEVER. A turn also follows any other callback of this
     * header, io_request_turn() and io_wake(), always before the loop blocks. */
    uint64_t (*turn)(void *context);
    void *context;
};

int io_open(const struct io_options *options, struct io **io);

/* Closes every socket and stream, waits for work and stores in flight (their callbacks run), drops
 * lookups, and then calls `closed`. No turn follows. Clocks work until io_free(). */
void io_close(struct io *io, void (*closed)(void *context));

/* After `closed`, or inside it. */
void io_free(struct io *io);

void io_request_turn(struct io *io);

/* The only call that other threads may make; not after io_close(). */
void io_wake(struct io *io);

bool io_owns_loop(const struct io *io);
void io_run(struct io *io); /* until `closed` has run */
void io_poll(struct io *io);
int io_poll_fd(const struct io *io);
int io_poll_timeout_ms(struct io *io);

/* ---- Time and chance ---- */

/* CLOCK_BOOTTIME in nanoseconds. Never 0. */
uint64_t io_now(struct io *io);

/* The same, up to one kernel tick old, but cheap enough to read for every message. It too counts
 * pauses and sleep. */
uint64_t io_now_coarse(struct io *io);

uint64_t io_wall_clock_us(struct io *io);

/* Fit for keys. Costs a system call. */
void io_random(struct io *io, void *buffer, size_t size);

/* ---- Sockets ---- */

struct io_listener {
    void (*datagram)(void *context, const struct address *from, struct bytes datagram);

    /* The callee watches or closes the stream. */
    void (*accepted)(void *context, struct io_stream *stream, const struct address *from);
    void *context;
};

/* Binds UDP and TCP to one port; if that is 0, picks one and writes it back. `zone` names the
 * interface for link-local IPv6, or is "". */
int io_listen(struct io *io, struct address *address, const char *zone,
              const struct io_listener *listener);

/* Whether, by this host's own routes, what is sent to `address` comes to the bound sockets. */
bool io_listens_at(struct io *io, const struct address *address);

/* Sends now or never. */
int io_send_datagram(struct io *io, const struct address *to, struct bytes datagram);

enum {
    IO_READABLE = 1,
    IO_WRITABLE = 2
};

/* The stream becomes writable once connected. A failure shows in the next read or write. */
int io_connect(struct io *io, const struct address *to, struct io_stream **stream);

/* Calls `ready` for as long as one of `events` holds. An error counts as both. */
void io_stream_watch(struct io_stream *stream, unsigned events,
                     void (*ready)(void *context, unsigned events), void *context);

/* Each returns the bytes moved, 0 if it would block, or an error; UV_EOF is one. */
ptrdiff_t io_stream_read(struct io_stream *stream, uint8_t *buffer, size_t capacity);
ptrdiff_t io_stream_write(struct io_stream *stream, struct bytes data);

/* No callback follows. What was written is still sent. */
void io_stream_close(struct io_stream *stream);

/* ---- Work off the loop ---- */

typedef void io_resolved(void *context, int error, const struct address *addresses, size_t count);
int io_resolve(struct io *io, const char *host, uint16_t port, io_resolved *done, void *context);

int io_work(struct io *io, void (*work)(void *context), void (*done)(void *context), void *context);

/* Creates and locks the state directory (UV_EBUSY if it is in use), and appends the state file to
 * `contents`. *found is false if there is none. Blocks, so call it only at the start. */
int io_state_open(struct io *io, const char *directory, struct writer *contents, bool *found);

/* Replaces the state file atomically and durably. One at a time; `contents` is copied. */
int io_state_store(struct io *io, struct bytes contents, void (*done)(void *context, int error),
                   void *context);

/* Appends a key file to `contents`. UV_EPERM if others may read it. Blocks. */
int io_read_secret(struct io *io, const char *path, struct writer *contents);

#endif
