#include "bench/serve.h"

#include "bench/node.h"
#include "bench/os.h"

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static char state_directory[PATH_MAX];

static void remove_state_directory(void)
{
    remove_tree(state_directory);
}

static void announce(covey_system *system, const covey_event *event, void *context)
{
    (void)context;
    if (event->kind != COVEY_EVENT_READY)
        return;
    covey_health health;
    must(system, covey_get_health(system, &health), "health");
    dprintf(STDOUT_FILENO, "serving at %s\n", health.address);
}

static void leave(uv_signal_t *handle, int number)
{
    (void)number;
    if (covey_shutdown(handle->data, NULL, NULL) != COVEY_OK)
        errx(EXIT_FAILURE, "stopped by a second signal");
}

void serve(const struct options *options)
{
    make_temporary_directory(state_directory);
    atexit(remove_state_directory);

    const covey_cluster_options cluster = {.key_file = options->key_file,
                                           .bind = options->bind,
                                           .seeds = options->join,
                                           .state_dir = state_directory,
                                           .roles = options->role ? options->role : NODE_ROLE "0"};
    struct node node = {0};
    must_uv(uv_loop_init(&node.loop));
    node_open(&node, &cluster, options->busy_poll_us, options->verbose);
    must(node.system, covey_subscribe(node.system, announce, NULL), "subscribe");

    const int numbers[] = {SIGINT, SIGTERM};
    uv_signal_t signals[COUNT_OF(numbers)];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        must_uv(uv_signal_init(&node.loop, &signals[i]));
        signals[i].data = node.system;
        must_uv(uv_signal_start(&signals[i], leave, numbers[i]));
        uv_unref((uv_handle_t *)&signals[i]);
    }
    uv_run(&node.loop, UV_RUN_DEFAULT);

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        uv_close((uv_handle_t *)&signals[i], NULL);
    covey_destroy(node.system);
    uv_run(&node.loop, UV_RUN_DEFAULT);
    must_uv(uv_loop_close(&node.loop));
}
