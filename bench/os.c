#include "bench/os.h"

#include <err.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>
#include <uv.h>

void *allocate(size_t count, size_t size)
{
    void *block = calloc(count ? count : 1, size);
    if (!block)
        err(EXIT_FAILURE, "allocating %zu items", count);
    return block;
}

void join_path(char path[PATH_MAX], const char *directory, const char *name)
{
    if (snprintf(path, PATH_MAX, "%s/%s", directory, name) >= PATH_MAX)
        errx(EXIT_FAILURE, "the path %s is too long", directory);
}

void make_temporary_directory(char path[PATH_MAX])
{
    char parent[PATH_MAX];
    size_t size = sizeof parent;
    if (uv_os_tmpdir(parent, &size) != 0)
        errx(EXIT_FAILURE, "TMPDIR is too long");
    join_path(path, parent, "covey-bench-XXXXXX");
    if (!mkdtemp(path))
        err(EXIT_FAILURE, "making a directory in %s", parent);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    if (nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
        warn("removing %s", path);
}

void write_file(const char *path, const char *text)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || dprintf(fd, "%s\n", text) < 0 || close(fd) != 0)
        err(EXIT_FAILURE, "writing %s", path);
}

void sibling_path(char path[PATH_MAX], const char *name)
{
    char own[PATH_MAX];
    size_t size = sizeof own;
    if (uv_exepath(own, &size) != 0)
        errx(EXIT_FAILURE, "cannot find this program's own path");
    join_path(path, dirname(own), name);
    if (access(path, X_OK) != 0)
        err(EXIT_FAILURE, "this case needs %s", path);
}

void die_with(pid_t parent)
{
    /* The parent may have ended before the request was made. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
}

pid_t start_program(const char *const argv[], bool quiet, int *output)
{
    char *const *arguments = NULL; /* exec changes nothing, but its type does not say so */
    memcpy(&arguments, &argv, sizeof arguments);
    const pid_t parent = getpid();
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        err(EXIT_FAILURE, "pipe");
    const pid_t pid = fork();
    if (pid < 0)
        err(EXIT_FAILURE, "starting %s", argv[0]);
    if (pid == 0) {
        die_with(parent);
        dup2(ends[1], STDOUT_FILENO);
        if (quiet)
            dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
        execv(argv[0], arguments);
        _exit(127);
    }
    close(ends[1]);
    *output = ends[0];
    return pid;
}

void pin_to_core(unsigned nth)
{
    /* This process may be pinned already, but its parent never is. */
    cpu_set_t allowed;
    if (sched_getaffinity(getppid(), sizeof allowed, &allowed) != 0)
        err(EXIT_FAILURE, "sched_getaffinity");
    if (nth >= (unsigned)CPU_COUNT(&allowed)) {
        warnx("too few cores: the nodes of this case share one");
        nth = 0;
    }
    size_t core = 0;
    while (!CPU_ISSET(core, &allowed) || nth-- > 0)
        core++;
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    CPU_SET(core, &chosen);
    if (sched_setaffinity(0, sizeof chosen, &chosen) != 0)
        err(EXIT_FAILURE, "sched_setaffinity");
}

static void map_id(const char *map_path, unsigned id)
{
    char line[32];
    snprintf(line, sizeof line, "%u %u 1", id, id);
    write_file(map_path, line);
}

bool isolate_network(void)
{
    const uid_t user = geteuid();
    const gid_t group = getegid();
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
        return false;
    write_file("/proc/self/setgroups", "deny");
    map_id("/proc/self/uid_map", user);
    map_id("/proc/self/gid_map", group);

    const struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) != 0)
        err(EXIT_FAILURE, "bringing up a private loopback device");
    close(fd);
    return true;
}

uint16_t reserve_port(void)
{
    /* The TCP socket stays open. As it never listens, SO_REUSEADDR lets a node bind beside it. */
    for (;;) {
        struct sockaddr_in address = {.sin_family = AF_INET,
                                      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
        socklen_t size = sizeof address;
        const int on = 1;
        const int tcp = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        const int udp = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        if (tcp < 0 || udp < 0 || bind(tcp, (struct sockaddr *)&address, size) != 0 ||
            setsockopt(tcp, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
            getsockname(tcp, (struct sockaddr *)&address, &size) != 0)
            err(EXIT_FAILURE, "finding a free port");
        const bool free_for_udp = bind(udp, (struct sockaddr *)&address, size) == 0;
        close(udp);
        if (free_for_udp)
            return ntohs(address.sin_port);
    }
}

/* The number after `label` in a file of the kernel's. */
static double read_counter(const char *path, const char *label)
{
    FILE *file = fopen(path, "re");
    if (!file)
        err(EXIT_FAILURE, "reading %s", path);
    char line[512];
    const char *found = NULL;
    while (!found && fgets(line, sizeof line, file))
        found = strstr(line, label);
    fclose(file);
    if (!found)
        errx(EXIT_FAILURE, "%s has no \"%s\"", path, label);
    return strtod(found + strlen(label), NULL);
}

double resident_bytes(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/smaps_rollup", (int)pid);
    return read_counter(path, "Rss:") * 1024;
}

double cpu_seconds(pid_t pid)
{
    clockid_t clock = 0;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        errx(EXIT_FAILURE, "cannot read the CPU time of process %d", (int)pid);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

double loopback_bytes(void)
{
    /* The first column is bytes received, which on this device equals bytes sent. */
    return read_counter("/proc/self/net/dev", " lo:");
}
