/* Works out why a peer cannot be reached, and says so in plain words.
 *
 * Trouble on one protocol has the other one tried. Together they tell a dead node from a blocked
 * port, and from a node that has another key. Only a few peers are followed at a time. */
#ifndef LIB_NET_PATHS_H
#define LIB_NET_PATHS_H

#include <covey.h>

#include "base/address.h"

enum {
    PATHS_MAX = 8
};

enum dial_outcome {
    DIAL_UNTRIED,
    DIAL_OPENED,
    DIAL_FAILED,
    DIAL_HUNG_UP /* the peer took the connection and ended it without a word */
};

enum path_finding {
    PATH_UNCLEAR,
    PATH_UNREACHABLE,
    PATH_OTHER_KEY,
    PATH_UDP_BLOCKED,
    PATH_TCP_BLOCKED
};

struct path {
    struct address address;
    enum dial_outcome dial;
    const char *dial_cause;
    uint64_t dialled_at;
    uint64_t next_probe;
    uint64_t expires;
    bool udp_silent;
    bool udp_outlived_dial; /* the peer was heard well after a dial to it failed */
    bool tcp_blocked;
    bool wants_probe;
    enum path_finding finding;
};

struct paths {
    const covey_logger *logger;
    const uint64_t *lease;
    void (*probe)(void *context, const struct address *address); /* try both protocols */
    void *context;

    struct path followed[PATHS_MAX];
    size_t count;
    uint64_t next_probe;

    struct address stranger; /* the latest source of frames that no key opens */
    uint64_t stranger_expires;
    uint64_t next_stranger_line;
};

void paths_heard(struct paths *paths, uint64_t now, const struct address *peer);
void paths_silent(struct paths *paths, uint64_t now, const struct address *peer);
void paths_stranger(struct paths *paths, uint64_t now, const struct address *source);

/* `cause` is kept. */
void paths_dialled(struct paths *paths, uint64_t now, const struct address *peer,
                   enum dial_outcome outcome, const char *cause);

uint64_t paths_step(struct paths *paths, uint64_t now);

/* A peer that is simply down is a problem only while the node has no quorum. */
void paths_health(const struct paths *paths, uint64_t now, covey_health *health);

#endif
