#include "lib/net/paths.h"

#include <stdio.h>

#include "lib/address_text.h"
#include "lib/net/report.h"

enum {
    MEMORY_LEASES = 30,
    STRANGER_LEASES = 15,
    LEASES_BETWEEN_PROBES = 3, /* of one peer */
    PROBES_PER_LEASE = 4       /* of all peers together */
};

static struct path *find(struct paths *paths, const struct address *peer)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (address_equal(&paths->followed[i].address, peer))
            return &paths->followed[i];
    }
    return NULL;
}

static void drop(struct paths *paths, struct path *path)
{
    *path = paths->followed[--paths->count];
}

/* When the table is full, a peer that is simply down makes way. */
static struct path *follow(struct paths *paths, uint64_t now, const struct address *peer)
{
    struct path *path = find(paths, peer);
    for (size_t i = 0; path == NULL && paths->count == PATHS_MAX && i < PATHS_MAX; i++) {
        const struct path *old = &paths->followed[i];
        if (old->finding <= PATH_UNREACHABLE && old->dial == DIAL_FAILED && now >= old->next_probe)
            drop(paths, &paths->followed[i]);
    }
    if (path == NULL && paths->count < PATHS_MAX) {
        path = &paths->followed[paths->count++];
        *path = (struct path){.address = *peer};
    }
    if (path != NULL)
        path->expires = now + MEMORY_LEASES * *paths->lease;
    return path;
}

void paths_heard(struct paths *paths, uint64_t now, const struct address *peer)
{
    struct path *path = find(paths, peer);
    if (path == NULL)
        return;
    if (path->udp_silent || path->dial == DIAL_OPENED) {
        drop(paths, path);
    } else if (now >= max_u64(path->next_probe, path->dialled_at + *paths->lease / 4)) {
        path->udp_outlived_dial = true;
        path->wants_probe = true;
    }
}

void paths_silent(struct paths *paths, uint64_t now, const struct address *peer)
{
    struct path *path = follow(paths, now, peer);
    if (path == NULL)
        return;
    path->udp_silent = true;
    path->udp_outlived_dial = false;
    path->wants_probe |= now >= path->next_probe;
}

void paths_dialled(struct paths *paths, uint64_t now, const struct address *peer,
                   enum dial_outcome outcome, const char *cause)
{
    struct path *path = outcome == DIAL_OPENED ? find(paths, peer) : follow(paths, now, peer);
    if (path == NULL)
        return;
    if (outcome == DIAL_OPENED && !path->udp_silent) {
        drop(paths, path);
        return;
    }
    if (outcome != path->dial)
        path->dialled_at = now;
    path->dial = outcome;
    path->dial_cause = cause;
    path->tcp_blocked = path->udp_outlived_dial;
}

/* A peer that has just started answers TCP first, so UDP is given a little longer. */
static uint64_t udp_grace_ends(const struct paths *paths, const struct path *path)
{
    return path->dialled_at + *paths->lease / 2;
}

static enum path_finding judge(const struct paths *paths, const struct path *path, uint64_t now)
{
    if (!path->udp_silent)
        return path->tcp_blocked ? PATH_TCP_BLOCKED : PATH_UNCLEAR;
    switch (path->dial) {
    case DIAL_OPENED:
        return now >= udp_grace_ends(paths, path) ? PATH_UDP_BLOCKED : PATH_UNCLEAR;
    case DIAL_FAILED:
        return PATH_UNREACHABLE;
    case DIAL_HUNG_UP:
        return PATH_OTHER_KEY;
    default:
        return PATH_UNCLEAR;
    }
}

static struct error describe(const struct path *path)
{
    const struct address_text peer = address_text(&path->address);
    const unsigned port = path->address.port;
    struct error words;
    switch (path->finding) {
    case PATH_OTHER_KEY:
        (void)snprintf(words.text, sizeof words.text,
                       "%s takes connections but does not answer this node: its key or cluster "
                       "name probably does not match. Give both nodes the same key file and name",
                       peer.text);
        break;
    case PATH_UDP_BLOCKED:
        (void)snprintf(words.text, sizeof words.text,
                       "UDP is blocked between this node and %s, though TCP works. Allow UDP both "
                       "ways (its port is %u), and check this node's advertised address",
                       peer.text, port);
        break;
    case PATH_TCP_BLOCKED:
        (void)snprintf(words.text, sizeof words.text,
                       "TCP to %s is blocked (%s), though UDP works, so no mail or bulk data "
                       "reaches it. Allow TCP to its port %u",
                       peer.text, path->dial_cause, port);
        break;
    default:
        (void)snprintf(words.text, sizeof words.text,
                       "%s answers neither UDP nor TCP (%s): it is down, or the address is wrong "
                       "or blocked",
                       peer.text, path->dial_cause);
    }
    return words;
}

static struct error describe_stranger(const struct paths *paths)
{
    struct error words;
    (void)snprintf(words.text, sizeof words.text,
                   "frames from %s cannot be opened: if that is a member, its key or cluster name "
                   "does not match this node's",
                   address_text(&paths->stranger).text);
    return words;
}

void paths_stranger(struct paths *paths, uint64_t now, const struct address *source)
{
    paths->stranger = *source;
    paths->stranger_expires = now + STRANGER_LEASES * *paths->lease;
    if (now < paths->next_stranger_line)
        return;
    paths->next_stranger_line = now + MEMORY_LEASES * *paths->lease;
    report_line(paths->logger, COVEY_LOG_WARNING, "%s", describe_stranger(paths).text);
}

static uint64_t step_path(struct paths *paths, struct path *path, uint64_t now)
{
    const enum path_finding finding = judge(paths, path, now);
    if (finding != path->finding) {
        path->finding = finding;
        if (finding != PATH_UNCLEAR)
            report_line(paths->logger,
                        finding == PATH_UNREACHABLE ? COVEY_LOG_INFO : COVEY_LOG_WARNING, "%s",
                        describe(path).text);
    }
    if (path->wants_probe && now >= paths->next_probe) {
        path->wants_probe = false;
        path->next_probe = now + LEASES_BETWEEN_PROBES * *paths->lease;
        paths->next_probe = now + *paths->lease / PROBES_PER_LEASE;
        paths->probe(paths->context, &path->address);
    }
    uint64_t next = path->wants_probe ? paths->next_probe : NEVER;
    if (path->dial == DIAL_OPENED && finding == PATH_UNCLEAR)
        next = min_u64(next, udp_grace_ends(paths, path));
    return min_u64(next, path->expires);
}

uint64_t paths_step(struct paths *paths, uint64_t now)
{
    uint64_t next = NEVER;
    for (size_t i = paths->count; i-- > 0;) {
        if (now >= paths->followed[i].expires)
            drop(paths, &paths->followed[i]);
        else
            next = min_u64(next, step_path(paths, &paths->followed[i], now));
    }
    return next;
}

void paths_health(const struct paths *paths, uint64_t now, covey_health *health)
{
    const enum path_finding least = health->quorum ? PATH_OTHER_KEY : PATH_UNREACHABLE;
    for (size_t i = 0; i < paths->count; i++) {
        if (paths->followed[i].finding >= least)
            report_problem(health, describe(&paths->followed[i]).text);
    }
    if (now < paths->stranger_expires)
        report_problem(health, describe_stranger(paths).text);
}
