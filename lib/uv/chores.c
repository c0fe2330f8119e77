/* Work off the loop: the user's on libuv's pool, and the library's own on short-lived threads. */
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "lib/uv/loop.h"

enum {
    CHORE_STACK_BYTES = 1024 * 1024,
    RECORDS_MAX = 64
};

/* ---- Chores ---- */

static void *run_chore(void *argument)
{
    struct chore *chore = argument;
    chore->run(chore);
    pthread_mutex_lock(&chore->lock);
    chore->finished = true;
    const bool abandoned = chore->signal == NULL;
    if (!abandoned)
        uv_async_send(chore->signal);
    pthread_mutex_unlock(&chore->lock);
    if (abandoned)
        chore->discard(chore);
    return NULL;
}

/* The thread starts with every signal blocked, so that it takes none that is meant for the host. */
static int start_thread(struct chore *chore)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, CHORE_STACK_BYTES);
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const int error = pthread_create(&chore->thread, &attributes, run_chore, chore);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return uv_translate_sys_error(error);
}

int chore_start(struct io *io, struct chore *chore)
{
    if (io->closing)
        return UV_ECANCELED;
    chore->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    chore->signal = &io->chore_finished;
    const int error = start_thread(chore);
    if (error != 0)
        return error;
    list_append(&io->chores, &chore->entry);
    io->holds++;
    return 0;
}

static struct chore *first_finished(const struct io *io)
{
    LIST_EACH(entry, &io->chores) {
        struct chore *chore = CONTAINER_OF(entry, struct chore, entry);
        pthread_mutex_lock(&chore->lock);
        const bool finished = chore->finished;
        pthread_mutex_unlock(&chore->lock);
        if (finished)
            return chore;
    }
    return NULL;
}

void chores_collect(struct io *io)
{
    for (struct chore *chore = first_finished(io); chore != NULL; chore = first_finished(io)) {
        pthread_join(chore->thread, NULL);
        list_remove(&chore->entry);
        chore->done(chore);
        io_request_turn(io);
        io_release(io);
    }
}

static void abandon(struct chore *chore)
{
    const pthread_t thread = chore->thread;
    list_remove(&chore->entry);
    pthread_mutex_lock(&chore->lock);
    const bool finished = chore->finished;
    chore->signal = NULL;
    pthread_mutex_unlock(&chore->lock);
    if (finished) {
        pthread_join(thread, NULL);
        chore->discard(chore);
    } else {
        pthread_detach(thread);
    }
}

void chores_abandon(struct io *io)
{
    LIST_EACH(entry, &io->chores) {
        struct chore *chore = CONTAINER_OF(entry, struct chore, entry);
        if (chore->discard != NULL) {
            abandon(chore);
            io_release(io);
        }
    }
}

/* ---- DNS ---- */

/* It may outlive the system and the host's allocator, so it comes from malloc(). */
struct lookup {
    struct chore chore;
    io_resolved *done;
    void *context;
    uint16_t port;
    int error;
    size_t count;
    struct address addresses[RECORDS_MAX];
    char host[];
};

static int lookup_error(int code)
{
    switch (code) {
    case EAI_AGAIN:
        return UV_EAI_AGAIN;
    case EAI_NONAME:
        return UV_EAI_NONAME;
    case EAI_MEMORY:
        return UV_EAI_MEMORY;
    default:
        return UV_EAI_FAIL;
    }
}

static void run_lookup(struct chore *chore)
{
    struct lookup *lookup = CONTAINER_OF(chore, struct lookup, chore);
    const struct addrinfo hints = {.ai_socktype = SOCK_DGRAM};
    struct addrinfo *records = NULL;
    const int code = getaddrinfo(lookup->host, NULL, &hints, &records);
    if (code != 0) {
        lookup->error = lookup_error(code);
        return;
    }
    for (const struct addrinfo *record = records; record != NULL && lookup->count < RECORDS_MAX;
         record = record->ai_next) {
        union socket_address found = {0};
        memcpy(&found, record->ai_addr, (size_t)min_u64(record->ai_addrlen, sizeof found));
        lookup->addresses[lookup->count] = address_of_socket(&found);
        lookup->addresses[lookup->count++].port = lookup->port;
    }
    freeaddrinfo(records);
}

static void free_lookup(struct chore *chore)
{
    free(CONTAINER_OF(chore, struct lookup, chore));
}

static void finish_lookup(struct chore *chore)
{
    struct lookup *lookup = CONTAINER_OF(chore, struct lookup, chore);
    lookup->done(lookup->context, lookup->error, lookup->addresses, lookup->count);
    free(lookup);
}

int io_resolve(struct io *io, const char *host, uint16_t port, io_resolved *done, void *context)
{
    const size_t host_size = strlen(host) + 1;
    struct lookup *lookup = malloc(sizeof *lookup + host_size);
    if (lookup == NULL)
        return UV_ENOMEM;
    *lookup =
        (struct lookup){.chore = {.run = run_lookup, .done = finish_lookup, .discard = free_lookup},
                        .done = done,
                        .context = context,
                        .port = port};
    memcpy(lookup->host, host, host_size);
    const int error = chore_start(io, &lookup->chore);
    if (error != 0)
        free(lookup);
    return error;
}

/* ---- The thread pool ---- */

struct pool_job {
    uv_work_t request;
    struct io *io;
    void (*work)(void *context);
    void (*done)(void *context);
    void *context;
};

static void run_pool_job(uv_work_t *request)
{
    const struct pool_job *job = CONTAINER_OF(request, struct pool_job, request);
    job->work(job->context);
}

static void finish_pool_job(uv_work_t *request, int status)
{
    (void)status; /* nothing cancels a job */
    struct pool_job *job = CONTAINER_OF(request, struct pool_job, request);
    struct io *io = job->io;
    job->done(job->context);
    heap_free(&io->heap, job);
    io_request_turn(io);
    io_release(io);
}

int io_work(struct io *io, void (*work)(void *context), void (*done)(void *context), void *context)
{
    if (io->closing)
        return UV_ECANCELED;
    struct pool_job *job = heap_alloc(&io->heap, sizeof *job);
    if (job == NULL)
        return UV_ENOMEM;
    *job = (struct pool_job){.io = io, .work = work, .done = done, .context = context};
    io->holds++;
    return uv_queue_work(io->loop, &job->request, run_pool_job, finish_pool_job);
}
