/* Each device's sensor reports to one uplink, which survives the loss of any device.
 *
 * Run the same line on three devices, each with its own name and address:
 *     sensor_site site.key /var/lib/site 192.0.2.1:7946 192.0.2.1:7946,192.0.2.2:7946,... boiler
 *
 * The system shares the program's libuv loop, so a signal handle can make it leave gracefully. */
#include <covey.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

enum {
    TAG_READING = 1
};

/* ---- The sensor: a local actor, which never moves and needs no quorum ---- */

struct sensor {
    char device[32];
    unsigned samples;
};

static covey_status sensor_start(covey_actor *self, const covey_start *start)
{
    struct sensor *sensor = covey_state(self);
    snprintf(sensor->device, sizeof sensor->device, "%s", (const char *)start->args.data);
    return covey_timer_start(self, 0, 250, NULL, NULL);
}

static covey_status sensor_sample(covey_actor *self, const covey_message *message)
{
    (void)message;
    struct sensor *sensor = covey_state(self);
    double load[3];
    uv_loadavg(load);

    char reading[128];
    int size = snprintf(reading, sizeof reading, "device=%s sample=%u load=%.2f", sensor->device,
                        ++sensor->samples, load[0]);

    /* The handle follows the name. While no uplink runs, readings wait for the next one. */
    covey_system *node = covey_system_of(self);
    if (covey_tell(node, covey_named("uplink"), TAG_READING, reading, (size_t)size) != COVEY_OK)
        fprintf(stderr, "a reading is lost: %s\n", covey_last_error(node));
    return COVEY_OK;
}

/* ---- The uplink: a singleton. Standard output stands in for the modem. ---- */

static covey_status uplink_send(covey_actor *self, const covey_message *message)
{
    /* A server that refuses any token below the highest it has seen shuts out a stale uplink. */
    printf("token=%" PRIu64 " %.*s\n", covey_token(self), (int)message->size,
           (const char *)message->data);
    return fflush(stdout) == 0 ? COVEY_OK : covey_fail(self, "the modem does not take data");
}

/* ---- The program ---- */

static void write_log(void *context, covey_log_level level, const char *line)
{
    (void)context;
    if (level >= COVEY_LOG_WARNING)
        fprintf(stderr, "%s\n", line);
}

static bool start_actors(covey_system *node, const char *device)
{
    covey_class sensor = {.name = "sensor",
                          .state_size = sizeof(struct sensor),
                          .pre_start = sensor_start,
                          .receive = sensor_sample};
    covey_class uplink = {.name = "uplink", .receive = uplink_send};
    covey_props sensor_props = {.class_name = "sensor",
                                .args = {.data = device, .size = strlen(device) + 1}};
    covey_props uplink_props = {.class_name = "uplink"};

    return covey_register(node, &sensor) == COVEY_OK && covey_register(node, &uplink) == COVEY_OK &&
           covey_spawn_local(node, &sensor_props, NULL) == COVEY_OK &&
           covey_spawn_singleton(node, "uplink", &uplink_props, NULL, NULL) == COVEY_OK;
}

static void leave(uv_signal_t *signal, int number)
{
    (void)number;
    covey_shutdown(signal->data, NULL, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 6) {
        fputs("usage: sensor_site KEY_FILE STATE_DIR HOST:PORT SEED,SEED,... DEVICE\n", stderr);
        return 2;
    }
    uv_loop_t *loop = uv_default_loop();
    covey_cluster_options cluster = {
        .key_file = argv[1], .state_dir = argv[2], .bind = argv[3], .seeds = argv[4]};
    covey_options options = {.loop = loop, .cluster = &cluster, .logger = {.write = write_log}};
    covey_system *node;
    char error[COVEY_ERROR_TEXT_SIZE];
    if (covey_create(&options, &node, error) != COVEY_OK) {
        fprintf(stderr, "%s\n", error);
        return 1;
    }

    uv_signal_t terminate = {.data = node};
    uv_signal_init(loop, &terminate);
    uv_signal_start_oneshot(&terminate, leave, SIGTERM);

    bool failed = !start_actors(node, argv[5]) || covey_run(node) != COVEY_OK;
    if (failed)
        fprintf(stderr, "%s\n", covey_last_error(node));

    covey_destroy(node);
    uv_close((uv_handle_t *)&terminate, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    return uv_loop_close(loop) != 0 || failed;
}
