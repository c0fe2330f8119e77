/* The state file and the thread pool of a virtual host. */
#include <uv.h>

#include "tests/sim/world/host.h"

struct store {
    struct task task;
    struct writer contents;
    void (*done)(void *context, int error);
    void *context;
};

struct job {
    struct task task;
    void (*work)(void *context);
    void (*done)(void *context);
    void *context;
};

int io_state_open(struct io *io, const char *directory, struct writer *contents, bool *found)
{
    (void)directory;
    const struct disk *disk = &io->host->disk;
    *found = disk->has_file;
    if (disk->has_file)
        write_raw(contents, disk->file.data, disk->file.size);
    return contents->failed ? UV_ENOMEM : 0;
}

/* A store that does not report success may have replaced the file all the same. */
static void end_store(struct host *host, bool succeeded)
{
    struct writer *contents = &host->io.store->contents;
    if (succeeded || world_chance(host->world, 50)) {
        writer_free(&host->disk.file);
        host->disk.file = *contents;
        host->disk.has_file = true;
    } else {
        writer_free(contents);
    }
    host->io.store = NULL;
}

static void finish_store(struct task *task)
{
    const struct store *store = CONTAINER_OF(task, struct store, task);
    struct host *host = task->host;
    bool succeeded = !world_chance(host->world, host->disk.failure_percent);
    world_note(host->world, DETAIL, host, succeeded ? "stored its state" : "FAILS TO STORE");
    end_store(host, succeeded);
    host->io.jobs--;
    store->done(store->context, succeeded ? 0 : UV_EIO);
}

int io_state_store(struct io *io, struct bytes contents, void (*done)(void *context, int error),
                   void *context)
{
    struct host *host = io->host;
    struct world *world = host->world;
    if (io->store != NULL)
        world_fail(world, "%s begins a store while another is in flight", host->name);
    io->store = world_alloc(world, sizeof *io->store);
    *io->store =
        (struct store){.contents.heap = &world->arena.heap, .done = done, .context = context};
    write_raw(&io->store->contents, contents.data, contents.size);
    io->jobs++;
    host->disk.stores++;
    host_schedule(host, &io->store->task, finish_store,
                  world_between(world, host->disk.latency, 4 * host->disk.latency));
    world->on_store(host);
    return 0;
}

void disk_interrupt(struct host *host)
{
    if (host->io.store != NULL)
        end_store(host, false);
}

/* Simulated nodes are given their keys as text. */
int io_read_secret(struct io *io, const char *path, struct writer *contents)
{
    (void)io;
    (void)path;
    (void)contents;
    return UV_ENOENT;
}

static void finish_job(struct task *task)
{
    const struct job *job = CONTAINER_OF(task, struct job, task);
    job->work(job->context);
    task->host->io.jobs--;
    job->done(job->context);
}

int io_work(struct io *io, void (*work)(void *context), void (*done)(void *context), void *context)
{
    struct job *job = world_alloc(io->host->world, sizeof *job);
    *job = (struct job){.work = work, .done = done, .context = context};
    io->jobs++;
    host_schedule(io->host, &job->task, finish_job, MILLISECOND);
    return 0;
}
