#include "lib/cluster.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

#include "lib/address_text.h"
#include "lib/cluster_settings.h"
#include "lib/net/report.h"
#include "lib/net/seeds.h"
#include "lib/net/transport_setup.h"

enum {
    CHUNKS_PER_LINK = 16,
    CHUNK_MIN = 8 * 1024,
    CHUNK_MAX = 256 * 1024
};

struct cluster {
    const struct heap *heap;
    struct io *io;
    covey_logger logger;
    struct directory *directory; /* NULL once closed */
    struct transport *transport;
    struct seeds *seeds;
    struct key_source keys;
    uint64_t lease;
    covey_status readiness; /* as of the last step */
    int store_error;        /* of the latest write of the state file */
    uint64_t stores;
    uint64_t failed_stores;
};

/* ---- Hooks ---- */

static void send_packet(void *context, const struct address *to, struct bytes packet)
{
    const struct cluster *cluster = context;
    transport_send_packet(cluster->transport, to, packet);
}

static bool receive_packet(void *context, const struct address *from, struct bytes packet)
{
    const struct cluster *cluster = context;
    return directory_receive(cluster->directory, io_now(cluster->io), from, packet);
}

static void identified(void *context, const struct address *dialled, const struct address *actual)
{
    const struct cluster *cluster = context;
    seeds_identified(cluster->seeds, cluster_address(cluster), dialled, actual);
}

static void identify(void *context, const struct address *alias)
{
    const struct cluster *cluster = context;
    transport_identify(cluster->transport, alias);
}

static void seeds_changed(void *context, const struct address *addresses, size_t count,
                          bool complete)
{
    const struct cluster *cluster = context;
    if (cluster->directory != NULL)
        directory_set_seeds(cluster->directory, addresses, count, complete);
}

static bool lacks_contact(void *context)
{
    const struct cluster *cluster = context;
    return directory_wants_seeds(cluster->directory);
}

static struct error describe_store_error(const struct cluster *cluster)
{
    struct error words;
    (void)snprintf(words.text, sizeof words.text,
                   "the state file cannot be written (%s), so this node cannot take part in "
                   "changes of witnesses. Free or repair the disk",
                   io_error_text(cluster->store_error).text);
    return words;
}

static void stored(void *context, int error)
{
    struct cluster *cluster = context;
    const bool is_news = error != cluster->store_error;
    cluster->store_error = error;
    ++*(error == 0 ? &cluster->stores : &cluster->failed_stores);
    if (error != 0 && is_news)
        report_line(&cluster->logger, COVEY_LOG_ERROR, "%s", describe_store_error(cluster).text);
    if (cluster->directory != NULL)
        directory_stored(cluster->directory, error == 0);
}

static void store(void *context, struct bytes contents)
{
    struct cluster *cluster = context;
    const int error = io_state_store(cluster->io, contents, stored, cluster);
    if (error != 0)
        stored(cluster, error);
}

/* ---- Opening ---- */

/* What the steps of cluster_open() share. */
struct opening {
    struct cluster *cluster;
    const struct cluster_setup *setup;
    struct cluster_settings settings;
    struct keyring keyring;
    struct writer state;
    bool has_state;
    struct error *error;
};

static covey_status open_seeds(struct opening *opening)
{
    struct cluster *cluster = opening->cluster;
    const covey_cluster_options *given = opening->setup->options;
    const struct address *bind = &opening->settings.bind.address;
    const struct seed_options options = {.heap = cluster->heap,
                                         .io = cluster->io,
                                         .logger = cluster->logger,
                                         .lease = &cluster->lease,
                                         .hooks = {seeds_changed, lacks_contact, identify, cluster},
                                         .list = given->seeds,
                                         .source = given->seed_source,
                                         .source_context = given->seed_context,
                                         .is_ipv6 = opening->settings.advertise.address.is_ipv6,
                                         .dual_stack = bind->is_ipv6 && address_is_wildcard(bind),
                                         .has_zone = opening->settings.zone[0] != '\0'};
    return seeds_open(&options, &cluster->seeds, opening->error);
}

static covey_status open_keys(struct opening *opening)
{
    const covey_cluster_options *given = opening->setup->options;
    struct key_source *source = &opening->cluster->keys;
    memcpy(source->cluster_name, opening->settings.name, strlen(opening->settings.name) + 1);
    if (given->key_file != NULL) {
        source->file = heap_copy(source->heap, given->key_file, strlen(given->key_file) + 1);
        if (source->file == NULL)
            return fail(opening->error, COVEY_NO_MEMORY, "out of memory");
    }
    if (sodium_init() < 0)
        return fail(opening->error, COVEY_IO_ERROR, "libsodium failed to start");
    return keys_load(&opening->keyring, source, given->keys, opening->error);
}

static const char *bind_advice(int error)
{
    switch (error) {
    case UV_EADDRINUSE:
        return "; another program or node has this UDP or TCP port";
    case UV_EADDRNOTAVAIL:
        return "; no interface of this device has that address";
    case UV_ENODEV:
        return "; the zone names no interface of this device";
    case UV_EACCES:
        return "; ports below 1024 need privileges";
    default:
        return "";
    }
}

static covey_status open_transport(struct opening *opening)
{
    struct cluster *cluster = opening->cluster;
    const struct cluster_setup *setup = opening->setup;
    const struct cluster_settings *settings = &opening->settings;
    const struct transport_options options = {.heap = cluster->heap,
                                              .io = cluster->io,
                                              .logger = cluster->logger,
                                              .bind = settings->bind.address,
                                              .zone = settings->zone,
                                              .advertise = settings->advertise.address,
                                              .system = setup->system,
                                              .lease = cluster->lease,
                                              .max_members = setup->limits->members,
                                              .message_bytes = setup->limits->message_bytes,
                                              .link_bytes = setup->limits->link_bytes,
                                              .packets = {receive_packet, identified, cluster},
                                              .links = setup->links};
    const int error = transport_open(&options, &opening->keyring, &cluster->transport);
    if (error == 0)
        return COVEY_OK;
    return fail(opening->error, status_of_io_error(error), "cannot listen on %s: %s%s",
                address_text(&options.bind).text, io_error_text(error).text, bind_advice(error));
}

static covey_status open_state(struct opening *opening)
{
    const char *path = opening->setup->options->state_dir;
    if (path == NULL)
        return COVEY_OK;
    const int error =
        io_state_open(opening->cluster->io, path, &opening->state, &opening->has_state);
    if (error == 0)
        return COVEY_OK;
    if (error == UV_EBUSY)
        return fail(opening->error, COVEY_REFUSED,
                    "the state directory %.300s is locked: another node is using it", path);
    return fail(opening->error, status_of_io_error(error),
                "cannot use the state directory %.300s: %s", path, io_error_text(error).text);
}

static covey_status open_directory(struct opening *opening)
{
    struct cluster *cluster = opening->cluster;
    const struct cluster_setup *setup = opening->setup;
    const covey_cluster_options *given = setup->options;
    const struct bytes state = writer_bytes(&opening->state);
    const uint64_t chunk = max_u64(setup->limits->link_bytes / CHUNKS_PER_LINK, CHUNK_MIN);
    struct directory_options options = {.heap = cluster->heap,
                                        .actors = setup->actors,
                                        .world = {send_packet, store, cluster},
                                        .system = setup->system,
                                        .now = io_now(cluster->io),
                                        .wall_clock_us = io_wall_clock_us(cluster->io),
                                        .address = *cluster_address(cluster),
                                        .stored = opening->has_state ? &state : NULL,
                                        .roles = opening->settings.roles,
                                        .duty = given->duty,
                                        .lease_ms = opening->settings.lease_ms,
                                        .minimum_members = given->minimum_member_quorum,
                                        .max_members = setup->limits->members,
                                        .max_names = setup->limits->names,
                                        .max_calls = setup->limits->calls,
                                        .chunk_bytes = (uint32_t)min_u64(chunk, CHUNK_MAX),
                                        .diskless = given->diskless,
                                        .keep_serving = given->keep_serving};
    io_random(cluster->io, &options.random_seed, sizeof options.random_seed);
    struct directory *directory = NULL;
    struct error cause;
    const covey_status status = directory_open(&options, &directory, &cause);
    if (status == COVEY_OK) {
        cluster->directory = directory;
        return COVEY_OK;
    }
    if (status == COVEY_NO_MEMORY || !opening->has_state)
        return fail(opening->error, status, "%s", cause.text);
    return fail(opening->error, status, "in %.200s: %s", given->state_dir, cause.text);
}

/* Nothing is written to the disk until every option has passed and the port is bound. */
static covey_status open_parts(struct opening *opening)
{
    static covey_status (*const steps[])(struct opening *) = {open_seeds, open_keys, open_transport,
                                                              open_state, open_directory};
    const struct cluster_setup *setup = opening->setup;
    covey_status status =
        settings_check(&opening->settings, setup->options, setup->limits, opening->error);
    opening->cluster->lease = opening->settings.lease_ms * MILLISECOND;
    for (size_t i = 0; i < COUNT_OF(steps) && status == COVEY_OK; i++)
        status = steps[i](opening);
    return status;
}

covey_status cluster_open(const struct cluster_setup *setup, struct cluster **opened,
                          struct error *error)
{
    struct cluster *cluster = heap_alloc(setup->heap, sizeof *cluster);
    *opened = cluster;
    if (cluster == NULL)
        return fail(error, COVEY_NO_MEMORY, "out of memory");
    *cluster = (struct cluster){.heap = setup->heap,
                                .io = setup->io,
                                .logger = setup->logger,
                                .keys = {.heap = setup->heap, .io = setup->io},
                                .readiness = COVEY_NOT_READY};
    struct opening opening = {cluster, setup, .state.heap = setup->heap, .error = error};
    const covey_status status = open_parts(&opening);
    sodium_memzero(&opening.keyring, sizeof opening.keyring);
    writer_free(&opening.state);
    if (status != COVEY_OK) {
        make_printable(error->text);
        return status;
    }
    report_line(&cluster->logger, COVEY_LOG_INFO, "listening as %s in the cluster %s",
                address_text(cluster_address(cluster)).text, cluster->keys.cluster_name);
    io_request_turn(cluster->io);
    return COVEY_OK;
}

void cluster_close(struct cluster *cluster)
{
    if (cluster->directory != NULL)
        directory_close(cluster->directory);
    cluster->directory = NULL;
    if (cluster->transport != NULL)
        transport_close(cluster->transport);
}

void cluster_free(struct cluster *cluster)
{
    if (cluster->transport != NULL)
        transport_free(cluster->transport);
    if (cluster->seeds != NULL)
        seeds_free(cluster->seeds);
    heap_free(cluster->heap, cluster->keys.file);
    heap_free(cluster->heap, cluster);
}

/* ---- Running ---- */

/* A joiner adopts the cluster's lease, and has done so by the time that its readiness changes. */
static void follow_lease(struct cluster *cluster)
{
    const covey_status readiness = directory_readiness(cluster->directory);
    if (readiness == cluster->readiness)
        return;
    cluster->readiness = readiness;
    covey_health health = {0};
    directory_health(cluster->directory, &health);
    cluster->lease = health.lease_ms * MILLISECOND;
    transport_set_lease(cluster->transport, cluster->lease);
}

uint64_t cluster_step(struct cluster *cluster, uint64_t now)
{
    uint64_t next = seeds_step(cluster->seeds, now);
    if (cluster->directory == NULL) /* the host's seed callback may do anything */
        return NEVER;
    next = min_u64(next, directory_step(cluster->directory, now));
    follow_lease(cluster);
    return min_u64(next, transport_step(cluster->transport, now));
}

struct directory *cluster_directory(const struct cluster *cluster)
{
    return cluster->directory;
}

struct transport *cluster_transport(const struct cluster *cluster)
{
    return cluster->transport;
}

const struct address *cluster_address(const struct cluster *cluster)
{
    return transport_address(cluster->transport);
}

covey_status cluster_set_keys(struct cluster *cluster, const char *keys, struct error *error)
{
    struct keyring keyring;
    const covey_status status = keys_load(&keyring, &cluster->keys, keys, error);
    if (status != COVEY_OK) {
        make_printable(error->text);
        return status;
    }
    transport_set_keys(cluster->transport, &keyring);
    report_line(&cluster->logger, COVEY_LOG_INFO, "the keyring was replaced; keys in it: %u",
                keyring.count);
    sodium_memzero(&keyring, sizeof keyring);
    return COVEY_OK;
}

covey_status cluster_down(struct cluster *cluster, const char *address,
                          const struct directory_call *call, struct error *error)
{
    struct endpoint endpoint;
    const covey_status status =
        endpoint_parse_ip(&endpoint, address == NULL ? "" : address, "the address", error);
    if (status == COVEY_OK)
        return directory_down(cluster->directory, &endpoint.address, call, error);
    make_printable(error->text);
    return status;
}

void cluster_health(const struct cluster *cluster, covey_health *health)
{
    directory_health(cluster->directory, health);
    if (cluster->store_error != 0)
        report_problem(health, describe_store_error(cluster).text);
    seeds_health(cluster->seeds, health);
    transport_health(cluster->transport, health);
}

void cluster_each_metric(const struct cluster *cluster, void (*visit)(const covey_metric *, void *),
                         void *context)
{
    directory_each_metric(cluster->directory, visit, context);
    transport_each_metric(cluster->transport, visit, context);
    const covey_metric metrics[] = {
        {"covey_state_writes_total", "Writes of the state file.", true, cluster->stores},
        {"covey_state_write_failures_total", "Writes of the state file that failed.", true,
         cluster->failed_stores},
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        visit(&metrics[i], context);
}
