/* The control socket, the standard streams and signals, with awkward company. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/node/control.h"
#include "tests/process/site.h"

TestSuite(control, .init = site_open, .fini = site_close, .timeout = TEST_TIMEOUT_S);

static struct device *const a = &devices[0];
static struct device *const b = &devices[1];

static mode_t mode_of(const char *path)
{
    struct stat file;
    cr_assert(stat(path, &file) == 0, "%s", path);
    return file.st_mode & 0777;
}

Test(control, verbs_find_the_one_node_that_runs)
{
    EXPECT_EXIT(COVEY("status"), 1, "found no running node");
    umask(0);
    a->control = a->state_dir = NULL;
    device_start(a);
    EXPECT_EXIT(COVEY("status"), 0, a->address);
    cr_expect(mode_of("run") == 0700);
    cr_expect(mode_of(format("run/%s.sock", a->address)) == 0600);
    cr_expect(mode_of(format("state/covey/covey-%s", strchr(a->address, ':') + 1)) == 0700);

    b->control = format("run/%s.sock", b->address);
    device_start(b);
    EXPECT_EXIT(COVEY("status"), 1, "several nodes run here");
    setenv("COVEY_CONTROL", b->control, 1);
    EXPECT_EXIT(COVEY("status"), 0, b->address);
    unsetenv("COVEY_CONTROL");
    device_end(a, SIGKILL);
    EXPECT_EXIT(COVEY("status"), 0, b->address);

    chmod("run", 0777);
    EXPECT_EXIT(COVEY("status"), 1, "only you can write to");
    EXPECT_EXIT(device_try(a), 1, "only you can write to");
}

Test(control, only_a_stale_socket_is_replaced)
{
    device_start(a);
    b->control = a->control;
    EXPECT_EXIT(device_try(b), 1, "in use by another process");
    EXPECT_EXIT(AT(a, "status"), 0, a->address);
    device_end(a, SIGKILL);
    device_start(b);
    EXPECT_EXIT(AT(b, "status"), 0, b->address);

    file_write("notes", "precious");
    a->control = "notes";
    EXPECT_EXIT(device_try(a), 1, "a file of another kind");
    cr_expect_str_eq(file_text("notes"), "precious");
    a->control = "missing/control";
    EXPECT_EXIT(device_try(a), 1, "No such file or directory");
}

Test(control, a_long_path_is_not_cut_short)
{
    char *directory = format("%0200d", 0);
    cr_assert(mkdir(directory, 0700) == 0);
    a->control = format("%s/control", directory);
    device_start(a);
    cr_expect(mode_of(a->control) == 0600);
    EXPECT_EXIT(AT(a, "leave"), 0, "");
    cr_expect(device_end(a, 0) == 0 && rmdir(directory) == 0);
    a->control = directory;
    EXPECT_EXIT(device_try(a), 1, "File name too long");
}

/* Sends bytes as they are, and returns the error's code or "ok". */
static const char *answer_to(struct client *client, const char *bytes)
{
    fcntl(client->fd, F_SETFL, 0);
    send(client->fd, bytes, strlen(bytes), MSG_NOSIGNAL);
    struct fault fault;
    return keep_json(client_result(client, &fault)) ? "ok" : format("%s", fault.code);
}

Test(control, a_bad_request_gets_an_error_and_the_next_an_answer)
{
    static const char *const requests[] = {
        "\n",
        "hello\n",
        "[]\n",
        "{}\n",
        "{\"verb\": 7}\n",
        "{\"verb\": \"\xff\"}\n",
        "{\"verb\": \"ask\"}\n",
        "{\"verb\": \"status\", \"name\": \"x\"}\n",
        "{\"verb\": \"stop\", \"name\": null}\n",
        "{\"verb\": \"stop\", \"name\": \"a\\u0000b\"}\n",
        "{\"verb\": \"ask\", \"name\": \"x\", \"text\": \"\", \"timeout-ms\": -1}\n"};
    device_start(a);
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        cr_expect_str_eq(answer_to(&a->client, requests[i]), "invalid_argument", "%s", requests[i]);
    cr_expect_str_eq(
        answer_to(&a->client, "{\"verb\": \"status\"}\r\n{\"verb\": \"members\"}\n{\"ve"), "ok");
    cr_expect_str_eq(answer_to(&a->client, ""), "ok");
    cr_expect_str_eq(answer_to(&a->client, "rb\": \"status\"}\n"), "ok");
    cr_expect_str_eq(answer_to(&a->client, format("%0*d", 2 * REQUEST_BYTES_MAX, 0)), "too_large");
    EXPECT_EXIT(AT(a, "status"), 0, a->address);
}

Test(control, clients_are_limited_and_leave_nothing_behind)
{
    site_form(1);
    const int descriptors = process_descriptors(a->pid);
    struct client clients[CONNECTIONS_MAX - 1];
    struct fault fault;
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        UNTIL(client_open(&clients[i], a->control, &fault));
    EXPECT_EXIT(AT(a, "status", "--json"), 1, "limit_reached");

    /* They hang up without waiting for their answers. */
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        client_send(&clients[i],
                    i % 2 ? spawn_request(format("n%zu", i), "echo", "", NULL)
                          : json_pack("{ss}", "verb", "events"),
                    &fault);
        client_close(&clients[i]);
    }
    UNTIL(process_descriptors(a->pid) <= descriptors);
    cr_expect(json_array_size(AT(a, "actors", "--json").json) == COUNT_OF(clients) / 2);
    cr_expect(device_end(a, SIGTERM) == 0, "%s", file_text(a->err));
}

static void spawn_many(int count)
{
    enum {
        AT_ONCE = 50
    };
    struct client clients[AT_ONCE];
    struct fault fault = {0};
    for (int i = 0; i < AT_ONCE; i++)
        UNTIL(client_open(&clients[i], a->control, &fault));
    for (int first = 0; first < count; first += AT_ONCE) {
        for (int i = 0; i < AT_ONCE; i++)
            client_send(&clients[i], spawn_request(format("%0255d", first + i), "echo", "", NULL),
                        &fault);
        for (int i = 0; i < AT_ONCE; i++)
            if (!keep_json(client_result(&clients[i], &fault)))
                cr_assert_fail("%s", fault.message);
    }
    for (int i = 0; i < AT_ONCE; i++)
        client_close(&clients[i]);
}

Test(control, readers_that_stall_hold_nobody_up)
{
    enum {
        NAMES = 10000
    };
    site_form(1);
    struct client follower;
    struct client lister;
    struct fault fault;
    cr_assert(client_open(&follower, a->control, &fault) &&
              client_open(&lister, a->control, &fault));
    client_send(&follower, json_pack("{ss sb}", "verb", "events", "recent", true), &fault);
    cr_assert(keep_json(client_next_line(&follower, &fault)));
    spawn_many(NAMES);
    client_send(&lister, json_pack("{ss}", "verb", "actors"), &fault);
    cr_expect(json_array_size(AT(a, "actors", "--json").json) == NAMES);
    cr_expect(json_array_size(keep_json(client_result(&lister, &fault))) == NAMES);

    long long started = 0;
    long long dropped = 0;
    while (started + dropped < NAMES) {
        const json_t *line = keep_json(client_next_line(&follower, &fault));
        if (!line)
            cr_assert_fail("%lld seen and %lld dropped: %s", started, dropped, fault.message);
        const json_t *event = json_array_get(json_object_get(line, "items"), 0);
        started += strcmp(text_at(event, "event"), "actor_started") == 0;
        dropped += integer_at(event, "count");
    }
    cr_expect(dropped > 0, "the backlog is bounded, and says what it dropped");
    client_close(&follower);
    client_close(&lister);
}

Test(control, blocked_output_does_not_stall_the_node)
{
    cr_assert(mkfifo("pipe", 0600) == 0);
    const int pipe = open("pipe", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    while (write(pipe, "x", 1) == 1)
        continue;
    a->out = a->err = "pipe";
    site_form(1);
    a->out = a->err = "unused";
    for (int i = 0; i < 10; i++)
        EXPECT_EXIT(AT(a, "spawn", format("%0255d", i), "ticker"), 0, "");
    UNTIL(device_metric(a, "covey_messages_handled_total") > 3000);
    cr_expect(device_serves(a));
    cr_expect(device_end(a, SIGTERM) == 0);
    close(pipe);
}

Test(control, a_second_signal_exits_at_once)
{
    site_form(3);
    for (int i = 0; i < 2; i++) {
        const int second = i == 0 ? SIGTERM : SIGINT;
        kill(devices[i].pid, SIGTERM);
        UNTIL(file_has(devices[i].err, "a second signal"));
        cr_expect(device_end(&devices[i], second) == 128 + second);
    }
}
