/* covey-exporter: a node's metrics and health over HTTP, from its control socket. It is a program
 * of its own so that the node carries no HTTP or TLS code. */
#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/common/client.h"
#include "cmd/common/prometheus.h"
#include "cmd/common/text.h"

#define DEFAULT_LISTEN "127.0.0.1:9740"

enum {
    HTTP_CLIENTS_MAX = 64,
    HTTP_IDLE_S = 10,
    NODE_PATIENCE_MS = 2000
};

static json_t *ask_node(const char *control, const char *verb, FILE *body)
{
    struct client client;
    struct fault fault;
    const bool opened = client_open(&client, control, &fault);
    client.patience_ms = NODE_PATIENCE_MS;
    json_t *result = opened ? client_get(&client, verb, &fault) : NULL;
    client_close(&client);
    if (!result)
        fprintf(body, "%s\n", fault.message);
    return result;
}

static unsigned write_metrics(const char *control, FILE *body)
{
    json_t *metrics = ask_node(control, "metrics", body);
    if (!metrics)
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    prometheus_print(body, metrics);
    json_decref(metrics);
    return MHD_HTTP_OK;
}

static unsigned write_health(const char *control, FILE *body)
{
    json_t *status = ask_node(control, "status", body);
    const bool serving = true_at(status, "ready") && true_at(status, "quorum");
    if (status)
        fputs(serving ? "ok\n" : "not serving\n", body);
    const json_t *problems = json_object_get(status, "problems");
    for (size_t i = 0; i < json_array_size(problems); i++)
        fprintf(body, "%s\n", json_string_value(json_array_get(problems, i)));
    json_decref(status);
    return serving ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static unsigned write_page(const char *control, const char *method, const char *url, FILE *body)
{
    const bool reads = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    if (reads && strcmp(url, "/metrics") == 0)
        return write_metrics(control, body);
    if (reads && strcmp(url, "/healthz") == 0)
        return write_health(control, body);
    fputs("GET /metrics or /healthz\n", body);
    return reads ? MHD_HTTP_NOT_FOUND : MHD_HTTP_METHOD_NOT_ALLOWED;
}

static enum MHD_Result on_request(void *control, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **state)
{
    (void)version, (void)upload, (void)state;
    *upload_size = 0;
    char *text = NULL;
    size_t size = 0;
    FILE *body = open_memstream(&text, &size);
    if (!body)
        return MHD_NO;
    const unsigned code = write_page(*(const char **)control, method, url, body);
    struct MHD_Response *response =
        fclose(body) == 0 ? MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_COPY)
                          : NULL;
    free(text);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    MHD_add_response_header(response, "Allow", "GET, HEAD");
    const enum MHD_Result queued = MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    return queued;
}

static struct addrinfo *resolve(const char *address, struct fault *fault)
{
    uint32_t port = 0;
    if (!text_to_port(address, &port, fault))
        return NULL;
    const char *colon = strrchr(address, ':');
    const int brackets = address[0] == '[';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * brackets, address + brackets);
    struct addrinfo *found = NULL;
    const int error =
        getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error != 0)
        fault_set(fault, COVEY_INVALID_ARGUMENT, "'%s': %s", address, gai_strerror(error));
    return error == 0 ? found : NULL;
}

static int serve(const char *address, const struct addrinfo *found, const char *control)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigaddset(&stop, SIGINT);
    sigprocmask(SIG_BLOCK, &stop, NULL);

    const unsigned flags = MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_AUTO |
                           (found->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0U);
    struct MHD_Daemon *daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, on_request, &control, MHD_OPTION_SOCK_ADDR,
                         found->ai_addr, MHD_OPTION_CONNECTION_LIMIT, (unsigned)HTTP_CLIENTS_MAX,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)HTTP_IDLE_S, MHD_OPTION_END);
    if (!daemon) {
        struct fault fault;
        fault_from_errno(&fault, "cannot listen on %s", address);
        return fault_report(&fault, EXIT_FAILURE);
    }
    fprintf(stderr, "serving http://%.*s:%u/metrics\n", (int)(strrchr(address, ':') - address),
            address, MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    int received = 0;
    sigwait(&stop, &received);
    MHD_stop_daemon(daemon);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    enum {
        CONTROL,
        LISTEN,
        VERSION
    };
    static const struct flag listen_flag = {
        "listen", "HOST:PORT", "where to serve, without authentication (" DEFAULT_LISTEN ")"};
    static const struct flag version_flag = {"version", NULL, "print the version"};
    static const struct usage usage = {
        .command = "covey-exporter",
        .about = "Serve a node's /metrics for Prometheus, and /healthz: 200 while the node serves\n"
                 "names, and otherwise 503 with the reasons.",
        .flags = {[CONTROL] = &control_flag, [LISTEN] = &listen_flag, [VERSION] = &version_flag}};
    const char *values[FLAGS_MAX];
    int status = flags_collect(&usage, argc, argv, values);
    if (status != FLAGS_PARSED)
        return status;
    if (values[VERSION]) {
        printf("covey-exporter %s\n", covey_version());
        return EXIT_SUCCESS;
    }
    const char *address = values[LISTEN] ? values[LISTEN] : DEFAULT_LISTEN;
    struct fault fault;
    struct addrinfo *found = resolve(address, &fault);
    if (!found)
        return flags_refuse(&usage, &fault);
    status = serve(address, found, values[CONTROL]);
    freeaddrinfo(found);
    return status;
}
