/* The state directory and the key file. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/uv/loop.h"

#define STATE_FILE "state"
#define STATE_DRAFT "state.new"

enum {
    STATE_MAX = 1024 * 1024,
    SECRET_MAX = 32 * 1024,
    READ_STEP = 4096
};

/* For calls that give a negative result and set errno when they fail. */
static int checked(int result)
{
    if (result >= 0)
        return result;
    return errno == EDQUOT ? UV_ENOSPC
                           : uv_translate_sys_error(errno); /* libuv has no name for it */
}

static int read_all(int fd, struct writer *contents, size_t limit)
{
    while (contents->size <= limit) {
        uint8_t *space = write_space(contents, READ_STEP);
        if (space == NULL)
            return UV_ENOMEM;
        const int size = checked((int)read(fd, space, READ_STEP));
        contents->size -= READ_STEP - (size_t)(size > 0 ? size : 0);
        if (size <= 0 && size != UV_EINTR)
            return size;
    }
    return UV_EFBIG;
}

static int write_all(int fd, struct bytes contents)
{
    for (size_t done = 0; done < contents.size;) {
        const int size = checked((int)write(fd, contents.data + done, contents.size - done));
        if (size < 0)
            return size;
        done += (size_t)size;
    }
    return 0;
}

/* A group may read another user's file, since that is how a service is handed its secrets. */
static bool is_exposed(const struct stat *status)
{
    const mode_t forbidden = S_IRWXO | (status->st_uid == geteuid() ? S_IRWXG : S_IWGRP);
    return (status->st_mode & forbidden) != 0;
}

/* The buffer must not move once it holds keys, or the old block would keep them. */
static int read_secret(int fd, struct writer *contents)
{
    const size_t start = contents->size;
    if (write_space(contents, SECRET_MAX + READ_STEP) == NULL)
        return UV_ENOMEM;
    contents->size = start;
    return read_all(fd, contents, start + SECRET_MAX);
}

int io_read_secret(struct io *io, const char *path, struct writer *contents)
{
    (void)io;
    const int fd = checked(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (fd < 0)
        return fd;
    struct stat status;
    int error = checked(fstat(fd, &status));
    if (error == 0 && S_ISDIR(status.st_mode))
        error = UV_EISDIR;
    if (error == 0)
        error = is_exposed(&status) ? UV_EPERM : read_secret(fd, contents);
    close(fd);
    return error;
}

/* ---- The state directory ---- */

/* A new directory must itself survive a power cut, so its parent is synced. */
static int make_directory(int parent, const char *name)
{
    const int error = checked(mkdirat(parent, name, S_IRWXU));
    if (error != 0)
        return error == UV_EEXIST ? 0 : error;
    const int fd = openat(parent, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        (void)fsync(fd);
        close(fd);
    }
    return 0;
}

static int enter_directory(int parent, const char *name)
{
    const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    const int fd = checked(openat(parent, name, flags));
    if (fd != UV_ENOENT)
        return fd;
    const int error = make_directory(parent, name);
    return error != 0 ? error : checked(openat(parent, name, flags));
}

/* Opens `path`, making whichever of its directories are missing. */
static int open_directory(const char *path)
{
    char names[PATH_MAX];
    if (snprintf(names, sizeof names, "%s", path) >= (int)sizeof names)
        return UV_ENAMETOOLONG;
    int fd = enter_directory(AT_FDCWD, path[0] == '/' ? "/" : ".");
    char *rest = NULL;
    for (const char *name = strtok_r(names, "/", &rest); name != NULL && fd >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        const int parent = fd;
        fd = enter_directory(parent, name);
        close(parent);
    }
    if (fd < 0)
        return fd;
    const int readable = checked(openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    close(fd);
    return readable;
}

static int write_draft(int directory, struct bytes contents, bool durably)
{
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC;
    const int fd = checked(openat(directory, STATE_DRAFT, flags, S_IRUSR | S_IWUSR));
    if (fd < 0)
        return fd;
    int error = write_all(fd, contents);
    if (error == 0 && durably)
        error = checked(fsync(fd));
    close(fd);
    return error;
}

/* Finds a full or read-only disk now, and not when the cluster first needs the file. */
static int check_writable(int directory)
{
    static const uint8_t block[READ_STEP] = {0};
    const int error = write_draft(directory, (struct bytes){block, sizeof block}, false);
    (void)unlinkat(directory, STATE_DRAFT, 0);
    return error;
}

int io_state_open(struct io *io, const char *directory, struct writer *contents, bool *found)
{
    const int opened = open_directory(directory);
    if (opened < 0)
        return opened;
    io->state_directory = opened;
    int error = checked(flock(opened, LOCK_EX | LOCK_NB));
    if (error == 0)
        error = check_writable(opened);
    if (error != 0)
        return error == UV_EAGAIN ? UV_EBUSY : error;

    const int fd = checked(openat(opened, STATE_FILE, O_RDONLY | O_CLOEXEC));
    *found = fd >= 0;
    if (fd < 0)
        return fd == UV_ENOENT ? 0 : fd;
    error = read_all(fd, contents, STATE_MAX);
    close(fd);
    return error;
}

struct state_store {
    struct chore chore;
    struct io *io;
    void (*done)(void *context, int error);
    void *context;
    int error;
    size_t size;
    uint8_t contents[];
};

static void run_store(struct chore *chore)
{
    struct state_store *store = CONTAINER_OF(chore, struct state_store, chore);
    const int directory = store->io->state_directory;
    int error = write_draft(directory, (struct bytes){store->contents, store->size}, true);
    if (error == 0)
        error = checked(renameat(directory, STATE_DRAFT, directory, STATE_FILE));
    store->error = error == 0 ? checked(fsync(directory)) : error;
}

static void finish_store(struct chore *chore)
{
    struct state_store *store = CONTAINER_OF(chore, struct state_store, chore);
    store->done(store->context, store->error);
    heap_free(&store->io->heap, store);
}

int io_state_store(struct io *io, struct bytes contents, void (*done)(void *context, int error),
                   void *context)
{
    struct state_store *store = heap_alloc(&io->heap, sizeof *store + contents.size);
    if (store == NULL)
        return UV_ENOMEM;
    *store = (struct state_store){.chore = {.run = run_store, .done = finish_store},
                                  .io = io,
                                  .done = done,
                                  .context = context,
                                  .size = contents.size};
    memcpy(store->contents, contents.data, contents.size);
    const int error = chore_start(io, &store->chore);
    if (error != 0)
        heap_free(&io->heap, store);
    return error;
}
