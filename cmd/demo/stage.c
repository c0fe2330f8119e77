#include "cmd/demo/stage.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/common/clock.h"
#include "cmd/common/text.h"

#define KEY_FILE "cluster.key"

enum {
    PATIENCE_MS = 30000,
    POLL_MS = 20
};

void stage_check(bool holds, const char *format, ...)
{
    if (holds)
        return;
    va_list arguments;
    va_start(arguments, format);
    fputs("\nThe demo failed: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

static void pause_until(uint64_t deadline_ms, const char *what)
{
    stage_check(clock_ms() < deadline_ms, "gave up waiting for %s", what);
    clock_sleep_ms(POLL_MS);
}

void stage_await(struct stage *stage, bool (*condition)(struct stage *stage), const char *what)
{
    const uint64_t deadline_ms = clock_ms() + PATIENCE_MS;
    while (!condition(stage))
        pause_until(deadline_ms, what);
}

json_t *player_call(struct player *player, json_t *request)
{
    struct fault fault = {0};
    json_t *result = client_call(&player->client, request, &fault);
    stage_check(result, "node %c: %s: %s", player->label, fault.code, fault.message);
    return result;
}

struct player *stage_player_at(struct stage *stage, const char *address)
{
    size_t i = 0;
    while (i < STAGE_NODES && strcmp(stage->players[i].address, address) != 0)
        i++;
    stage_check(i < STAGE_NODES, "no node has the address '%s'", address);
    return &stage->players[i];
}

static json_t *status_of(struct player *player)
{
    return player_call(player, json_pack("{ss}", "verb", "status"));
}

/* The node gets no environment, so that the user's own COVEY_ settings stay out of the demo. */
static void launch(struct player *player, char *control, char *seed)
{
    char state_dir[] = {player->label, '\0'};
    /* clang-format off */
    char *argv[] = {"covey", "node", "--key-file", KEY_FILE, "--bind", "127.0.0.1:0",
                    "--state-dir", state_dir, "--control", control, "--log-level", "error",
                    seed ? "--join" : NULL, seed, NULL};
    /* clang-format on */
    char *no_environment[] = {NULL};
    const pid_t parent = getpid();
    player->pid = fork();
    stage_check(player->pid >= 0, "cannot start a process");
    if (player->pid > 0)
        return;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
        execve("/proc/self/exe", argv, no_environment);
    _exit(EXIT_FAILURE);
}

static void start(struct player *player, char *seed)
{
    char control[] = "?.sock";
    control[0] = player->label;
    launch(player, control, seed);

    const uint64_t deadline_ms = clock_ms() + PATIENCE_MS;
    struct fault fault;
    while (!client_open(&player->client, control, &fault)) {
        stage_check(waitpid(player->pid, NULL, WNOHANG) == 0, "node %c did not start",
                    player->label);
        pause_until(deadline_ms, "a node to start");
    }
    for (bool ready = false; !ready; pause_until(deadline_ms, "a node to join")) {
        json_t *status = status_of(player);
        ready = true_at(status, "ready");
        snprintf(player->address, sizeof player->address, "%s", text_at(status, "address"));
        json_decref(status);
    }
}

static bool all_seated(struct stage *stage)
{
    bool seated = true;
    for (size_t i = 0; i < STAGE_NODES && seated; i++) {
        json_t *status = status_of(&stage->players[i]);
        seated = true_at(status, "quorum") &&
                 json_array_size(json_object_get(status, "witnesses")) == STAGE_NODES;
        json_decref(status);
    }
    return seated;
}

void stage_open(struct stage *stage)
{
    char key[COVEY_KEY_TEXT_SIZE];
    covey_keygen(key);
    const int file = open(KEY_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    stage_check(file >= 0 && dprintf(file, "%s\n", key) > 0 && close(file) == 0,
                "cannot write a key file");

    *stage = (struct stage){0};
    for (size_t i = 0; i < STAGE_NODES; i++) {
        struct player *player = &stage->players[i];

        player->label = (char)('A' + i);
        start(player, i > 0 ? stage->players[0].address : NULL);
        printf("   %c  %-16s pid %-7d %s\n", player->label, player->address, player->pid,
               i == 0 ? "founded the cluster" : "joined");
    }
    stage_await(stage, all_seated, "all five to be witnesses");
}

void player_kill(struct player *player)
{
    if (player->pid == 0)
        return;
    kill(player->pid, SIGKILL);
    waitpid(player->pid, NULL, 0);
    client_close(&player->client);
    player->pid = 0;
}

void stage_close(struct stage *stage)
{
    for (size_t i = 0; i < STAGE_NODES; i++)
        player_kill(&stage->players[i]);
}
