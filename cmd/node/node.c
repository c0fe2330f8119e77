#include "cmd/node/node.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/common/sockets.h"
#include "cmd/node/answers.h"
#include "cmd/node/classes.h"
#include "cmd/node/events.h"
#include "cmd/node/plugins.h"

static void on_left(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    struct node *node = context;
    if (result->status == COVEY_OK)
        log_format(&node->log, COVEY_LOG_INFO, "stopped");
    else
        log_format(&node->log, COVEY_LOG_WARNING, "stopped, but %s", result->message);
    answer_leavers(node);
    control_close(&node->control);
    uv_stop(&node->loop);
}

void node_leave(struct node *node)
{
    if (node->leaving)
        return;
    node->leaving = true;
    if (covey_shutdown(node->system, on_left, node) == COVEY_OK)
        return;
    log_format(&node->log, COVEY_LOG_ERROR, "cannot leave gracefully: %s",
               covey_last_error(node->system));
    node->exit_status = EXIT_FAILURE;
    uv_stop(&node->loop);
}

covey_status node_reload_keys(struct node *node)
{
    const covey_status status = covey_set_keys(node->system, NULL);
    if (status == COVEY_OK)
        log_format(&node->log, COVEY_LOG_INFO, "read the key file again");
    else
        log_format(&node->log, COVEY_LOG_ERROR, "keeping the old keys: %s",
                   covey_last_error(node->system));
    return status;
}

static void on_hangup(uv_signal_t *handle, int number)
{
    (void)number;
    struct node *node = handle->data;
    if (node->system)
        node_reload_keys(node);
}

/* Each handler is one-shot, so the kernel ends the process on a repeat even if the loop is stuck.
 */
static void on_stop_signal(uv_signal_t *handle, int number)
{
    struct node *node = handle->data;
    if (node->signalled)
        _exit(128 + number);
    node->signalled = true;
    log_format(&node->log, COVEY_LOG_INFO, "leaving; a second signal exits at once");
    node_leave(node);
}

static bool handle_signals(struct node *node, struct fault *fault)
{
    static const int numbers[COUNT_OF(node->signals)] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_t *handle = &node->signals[i];
        int error = uv_signal_init(&node->loop, handle);
        handle->data = node;
        if (error == 0)
            error = numbers[i] == SIGHUP
                        ? uv_signal_start(handle, on_hangup, SIGHUP)
                        : uv_signal_start_oneshot(handle, on_stop_signal, numbers[i]);
        if (error != 0)
            return fault_set(fault, COVEY_IO_ERROR, "cannot handle signals: %s",
                             uv_strerror(error));
        uv_unref((uv_handle_t *)handle);
    }
    return true;
}

static bool make_directories(const char *path, struct fault *fault)
{
    char partial[PATH_MAX];
    if (!path_format(partial, fault, "%s/", path))
        return false;
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, S_IRWXU) != 0 && errno != EEXIST)
            return fault_from_errno(fault, "cannot make the state directory %s", path);
        *slash = '/';
    }
    return true;
}

static bool create_system(struct node *node, const struct settings *settings, struct fault *fault)
{
    const covey_cluster_options cluster = settings_cluster_options(settings);
    if (cluster.state_dir && !make_directories(cluster.state_dir, fault))
        return false;
    const covey_options options = {
        .loop = &node->loop, .cluster = &cluster, .logger = {log_write, &node->log}};
    char error[COVEY_ERROR_TEXT_SIZE];
    const covey_status status = covey_create(&options, &node->system, error);
    return status == COVEY_OK || fault_set(fault, status, "%s", error);
}

static bool open_control(struct node *node, const char *path, struct fault *fault)
{
    covey_health health;
    if (!succeeded(node->system, covey_get_health(node->system, &health), fault))
        return false;
    char default_path[PATH_MAX];
    if (!path && !socket_default_path(health.address, default_path, fault))
        return false;
    node->control = (struct control){.handle = answer_request, .context = node};
    if (!control_open(&node->control, &node->loop, path ? path : default_path, fault))
        return false;
    log_format(&node->log, COVEY_LOG_INFO, "covey %s, with the control socket %s", covey_version(),
               node->control.path);
    return true;
}

static void close_handle(uv_handle_t *handle, void *context)
{
    (void)context;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void close_node(struct node *node)
{
    node->leaving = true;
    control_close(&node->control);
    if (node->system)
        covey_destroy(node->system);
    node->system = NULL;
    uv_run(&node->loop, UV_RUN_DEFAULT); /* until the system has closed its handles */
    uv_walk(&node->loop, close_handle, NULL);
    uv_run(&node->loop, UV_RUN_DEFAULT);
    uv_loop_close(&node->loop);
    json_decref(node->recent_events);
    output_close(node->ticks);
    output_close(node->log.output);
}

int node_run(const struct settings *settings, node_extension *extend, void *context)
{
    signal(SIGPIPE, SIG_IGN);
    struct node node = {.log = {.output = output_open(STDERR_FILENO),
                                .palette = palette_for(STDERR_FILENO),
                                .least_level = (covey_log_level)settings->number[SETTING_LOG_LEVEL],
                                .json = settings->number[SETTING_LOG_FORMAT]}};
    struct fault fault;
    if (!node.log.output || uv_loop_init(&node.loop) != 0) {
        fault_from_errno(&fault, "cannot start");
        output_close(node.log.output);
        return fault_report(&fault, EXIT_FAILURE);
    }
    if (handle_signals(&node, &fault) && create_system(&node, settings, &fault) &&
        events_subscribe(&node, &fault) && classes_register(&node, &fault) &&
        plugins_load(node.system, settings->text[SETTING_LOAD], &fault) &&
        open_control(&node, settings->text[SETTING_CONTROL], &fault) &&
        (!extend || extend(&node, context, &fault))) {
        uv_run(&node.loop, UV_RUN_DEFAULT);
    } else {
        log_write(&node.log, COVEY_LOG_ERROR, fault.message);
        node.exit_status = EXIT_FAILURE;
    }
    close_node(&node);
    return node.exit_status;
}

int node_main(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "covey node",
        .operands = "--key-file FILE --bind HOST:PORT [OPTION...]",
        .about =
            "Run a node. With no --join it founds a cluster. SIGTERM or SIGINT leaves it\n"
            "gracefully, and SIGHUP reads the key file again.\n\n"
            "Each option is also an environment variable (COVEY_KEY_FILE) and a key in the\n"
            "--config file (key-file). Flags win over the environment, and that over the file."};
    struct settings settings;
    int status = settings_read(&settings, &usage, SETTING_STOP_TIMEOUT_MS, argc, argv, NULL);
    if (status == FLAGS_PARSED)
        status = node_run(&settings, NULL, NULL);
    settings_free(&settings);
    return status;
}
