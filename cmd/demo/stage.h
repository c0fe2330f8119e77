/* The demo's nodes. Whatever goes wrong ends the process, and its parent cleans up. */
#ifndef CMD_DEMO_STAGE_H
#define CMD_DEMO_STAGE_H

#include "cmd/common/client.h"

enum {
    STAGE_NODES = 5
};

struct player {
    char label; /* 'A' to 'E' */
    pid_t pid;  /* 0 once killed */
    char address[COVEY_ADDRESS_TEXT_SIZE];
    struct client client;
};

struct stage {
    struct player players[STAGE_NODES]; /* oldest first */
};

/* Starts the nodes, with their files in the current directory, and waits until all are witnesses.
 */
void stage_open(struct stage *stage);
void stage_close(struct stage *stage);

void player_kill(struct player *player);

/* Takes over the request, and insists on a result. */
json_t *player_call(struct player *player, json_t *request);

struct player *stage_player_at(struct stage *stage, const char *address);

/* Polls until the condition holds. `what` ends the sentence "gave up waiting for". */
void stage_await(struct stage *stage, bool (*condition)(struct stage *stage), const char *what);

void stage_check(bool holds, const char *format, ...) PRINTF_LIKE(2);

#endif
