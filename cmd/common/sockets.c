#include "cmd/common/sockets.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SYSTEM_DIRECTORY "/run/covey"

bool path_format(char path[PATH_MAX], struct fault *fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return size < PATH_MAX ||
           fault_set(fault, COVEY_TOO_LARGE, "the path '%.100s...' is too long", path);
}

const char *environment_value(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static void close_keeping_errno(int fd)
{
    const int error = errno;
    if (fd >= 0)
        close(fd);
    errno = error;
}

/* A socket address holds 107 bytes, so a longer path goes by way of its open directory. */
static bool shorten(const char *path, struct sockaddr_un *address, int *directory)
{
    const int capacity = (int)sizeof address->sun_path;
    if (snprintf(address->sun_path, sizeof address->sun_path, "%s", path) < capacity)
        return true;
    const char *slash = strrchr(path, '/');
    if (slash) {
        char parent[PATH_MAX];
        snprintf(parent, sizeof parent, "%.*s/", (int)(slash - path), path);
        *directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (*directory < 0)
            return false;
        if (snprintf(address->sun_path, sizeof address->sun_path, "/proc/self/fd/%d%s", *directory,
                     slash) < capacity)
            return true;
    }
    errno = ENAMETOOLONG;
    return false;
}

static int open_socket(const char *path, bool to_listen)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const struct sockaddr *generic = (const struct sockaddr *)&address;
    int directory = -1;
    int fd = -1;
    if (shorten(path, &address, &directory))
        fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && (to_listen ? bind(fd, generic, sizeof address)
                              : connect(fd, generic, sizeof address)) != 0) {
        close_keeping_errno(fd);
        fd = -1;
    }
    close_keeping_errno(directory);
    return fd;
}

int socket_connect(const char *path)
{
    return open_socket(path, false);
}

enum occupant {
    OTHER_FILE,
    STALE_SOCKET,
    LIVE_SOCKET
};

static enum occupant occupant_of(const char *path)
{
    struct stat file;
    if (lstat(path, &file) != 0 || !S_ISSOCK(file.st_mode))
        return OTHER_FILE;
    const int fd = socket_connect(path);
    close_keeping_errno(fd);
    return fd < 0 && errno == ECONNREFUSED ? STALE_SOCKET : LIVE_SOCKET;
}

int socket_listen(const char *path, struct fault *fault)
{
    int fd = open_socket(path, true);
    if (fd < 0 && errno == EADDRINUSE) {
        const enum occupant occupant = occupant_of(path);
        if (occupant != STALE_SOCKET) {
            fault_set(fault, COVEY_REFUSED, "cannot use %s as the control socket: %s", path,
                      occupant == LIVE_SOCKET ? "it is in use by another process"
                                              : "a file of another kind has that name");
            return -1;
        }
        unlink(path);
        fd = open_socket(path, true);
    }
    /* Nobody can connect before listen(), so the mode is set in time. */
    if (fd >= 0 && chmod(path, S_IRUSR | S_IWUSR) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    fault_from_errno(fault, "cannot make the control socket %s", path);
    close_keeping_errno(fd);
    return -1;
}

static bool default_directory(char path[PATH_MAX], struct fault *fault)
{
    const char *chosen = environment_value("COVEY_RUNTIME_DIR");
    const char *session = environment_value("XDG_RUNTIME_DIR");
    if (chosen)
        return path_format(path, fault, "%s", chosen);
    if (geteuid() == 0)
        return path_format(path, fault, SYSTEM_DIRECTORY);
    if (session)
        return path_format(path, fault, "%s/covey", session);
    return path_format(path, fault, "/tmp/covey-%u", geteuid());
}

/* Whoever can write to the directory can put a socket of their own in the node's place. Only root
 * can make the system's directory, and may have given it to the service's user. */
static bool check_directory(const char *path, struct fault *fault)
{
    struct stat directory;
    if (lstat(path, &directory) != 0)
        return fault_from_errno(fault, "cannot use %s", path);
    const bool trusted = directory.st_uid == geteuid() || strcmp(path, SYSTEM_DIRECTORY) == 0;
    if (S_ISDIR(directory.st_mode) && trusted && !(directory.st_mode & (S_IWGRP | S_IWOTH)))
        return true;
    return fault_set(
        fault, COVEY_REFUSED,
        "%s is not a directory that only you can write to; mend that, or give --control", path);
}

bool socket_default_path(const char *address, char path[PATH_MAX], struct fault *fault)
{
    char directory[PATH_MAX];
    if (!default_directory(directory, fault))
        return false;
    if (mkdir(directory, S_IRWXU) != 0 && errno != EEXIST)
        return fault_from_errno(fault, "give --control, since %s cannot be made", directory);
    return check_directory(directory, fault) &&
           path_format(path, fault, "%s/%s.sock", directory, address);
}

static bool find_in(DIR *listing, const char *directory, char path[PATH_MAX], struct fault *fault)
{
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char candidate[PATH_MAX];
        if (!path_format(candidate, fault, "%s/%s", directory, entry->d_name))
            return false;
        if (occupant_of(candidate) != LIVE_SOCKET)
            continue;
        if (path[0] != '\0')
            return fault_set(
                fault, COVEY_REFUSED,
                "several nodes run here; choose one, with --control %s or --control %s", path,
                candidate);
        memcpy(path, candidate, PATH_MAX);
    }
    return true;
}

bool socket_find(char path[PATH_MAX], struct fault *fault)
{
    char directory[PATH_MAX];
    if (!default_directory(directory, fault))
        return false;
    path[0] = '\0';
    DIR *listing = opendir(directory);
    if (listing) {
        const bool searched =
            check_directory(directory, fault) && find_in(listing, directory, path, fault);
        closedir(listing);
        if (!searched)
            return false;
    }
    return path[0] != '\0' ||
           fault_set(fault, COVEY_UNREACHABLE,
                     "found no running node in %s; start one with 'covey node', or give --control",
                     directory);
}
