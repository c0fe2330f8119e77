#include "cmd/node/output.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/common/clock.h"

enum {
    BATCH_BYTES = 128 * 1024
};

struct batch {
    size_t size;
    char text[BATCH_BYTES];
};

/* The loop fills one batch while the thread writes the other. */
struct output {
    int fd;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool closing;
    unsigned filling;
    struct batch batches[2];
};

/* A write for each line keeps lines whole in a pipe that several nodes share. */
static void write_lines(int fd, const char *text, size_t size)
{
    while (size > 0) {
        const char *newline = memchr(text, '\n', size);
        const ssize_t written = write(fd, text, newline ? (size_t)(newline - text) + 1 : size);
        if (written >= 0) {
            text += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return;
        }
    }
}

/* NULL once the output is closing and drained. */
static struct batch *take_batch(struct output *output)
{
    pthread_mutex_lock(&output->lock);
    struct batch *batch = &output->batches[output->filling];
    while (batch->size == 0 && !output->closing)
        pthread_cond_wait(&output->changed, &output->lock);
    output->filling ^= 1U;
    pthread_mutex_unlock(&output->lock);
    return batch->size > 0 ? batch : NULL;
}

static void *drain(void *context)
{
    struct output *output = context;
    for (struct batch *batch; (batch = take_batch(output));) {
        write_lines(output->fd, batch->text, batch->size);
        batch->size = 0;
    }
    return NULL;
}

struct output *output_open(int fd)
{
    struct output *output = calloc(1, sizeof *output);
    if (!output)
        return NULL;
    output->fd = fd;
    output->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    output->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    if (pthread_create(&output->thread, NULL, drain, output) == 0)
        return output;
    free(output);
    return NULL;
}

bool output_line(struct output *output, const char *line, size_t size)
{
    pthread_mutex_lock(&output->lock);
    struct batch *batch = &output->batches[output->filling];
    const bool fits = size <= BATCH_BYTES - batch->size;
    if (fits) {
        memcpy(batch->text + batch->size, line, size);
        batch->size += size;
    }
    pthread_mutex_unlock(&output->lock);
    pthread_cond_signal(&output->changed);
    return fits;
}

void output_close(struct output *output)
{
    if (!output)
        return;
    pthread_mutex_lock(&output->lock);
    output->closing = true;
    pthread_mutex_unlock(&output->lock);
    pthread_cond_signal(&output->changed);

    const struct timespec deadline = clock_timespec(clock_ns(CLOCK_REALTIME) + NS_PER_S);
    if (pthread_timedjoin_np(output->thread, NULL, &deadline) == 0)
        free(output);
    else
        pthread_detach(output->thread); /* It is stuck in write(), and ends with the process. */
}
