/* The verbs and the built-in classes, as a script sees them. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/process/timeline.h"

TestSuite(verbs, .init = site_open, .fini = site_close, .timeout = TEST_TIMEOUT_S);

static struct device *const a = &devices[0];
static struct device *const b = &devices[1];
static struct device *const c = &devices[2];

static void expect_refusal(struct printed printed, const char *code, const char *cause)
{
    EXPECT_EXIT(printed, 1, cause);
    cr_expect_str_eq(text_at(printed.json, "error"), code, "%s, not %s", printed.out, code);
}

Test(verbs, describe_the_cluster)
{
    b->extra = WORDS("--role", "gpu");
    site_form(3);
    const json_t *status = AT(b, "status", "--json").json;
    cr_expect_str_eq(text_at(status, "address"), b->address);
    cr_expect(true_at(status, "ready") && true_at(status, "quorum"));
    cr_expect(site_device_at(text_at(status, "coordinator")));
    cr_expect(json_array_size(json_object_get(status, "witnesses")) == 3);
    EXPECT_EXIT(AT(b, "status"), 0, "is serving.\nThe cluster can take 1 more failure.");
    cr_expect(!strchr(AT(b, "status").out, '\033'), "a file gets no colour");
    EXPECT_EXIT(AT(a, "actors", "--json"), 0, "[]\n");

    EXPECT_EXIT(AT(a, "spawn", "model", "echo", "--role", "gpu"), 0,
                format("model runs on %s", b->address));
    UNTIL(device_host_of(c, "model") == b);
    const json_t *actor = json_array_get(AT(c, "actors", "--json").json, 0);
    cr_expect_str_eq(text_at(actor, "class"), "echo");
    cr_expect(json_is_false(json_object_get(actor, "singleton")));
    cr_expect(strtoull(text_at(actor, "token"), NULL, 10) > 0);
    EXPECT_EXIT(AT(c, "actors"), 0, "relocatable");
    EXPECT_EXIT(AT(c, "members", "--json"), 0,
                format("{\"address\": \"%s\", \"state\": \"ready\", \"actors\": 1,", b->address));
    EXPECT_EXIT(AT(c, "members"), 0, "gpu");

    EXPECT_EXIT(AT(a, "spawn", "boss", "echo", "--singleton"), 0, "");
    const struct printed top = AT(a, "top");
    EXPECT_EXIT(top, 0, "witness coordinator");
    EXPECT_TEXT(top.out, "\nboss ");
    EXPECT_TEXT(top.out, "Messages handled 0/s   sent 0/s   received 0/s   dead letters 0/s");
    EXPECT_TEXT(top.out, "node_joined");
}

Test(verbs, spawn_tell_ask_and_stop_across_nodes)
{
    site_form(3);
    EXPECT_EXIT(AT(a, "spawn", "e", "echo", "> ", "--json"), 0,
                format("{\"name\": \"e\", \"node\": \"%s\"}\n", a->address));
    cr_expect_str_eq(AT(b, "ask", "e", "hello").out, "> hello\n");
    cr_expect_str_eq(AT(b, "ask", "e", "").out, "> \n");
    cr_expect_str_eq(AT(b, "ask", "e", "--", "-5").out, "> -5\n");
    cr_expect_str_eq(text_at(AT(c, "ask", "e", "\"\\\n\033é", "--json").json, "reply"),
                     "> \"\\\n\033é");
    cr_expect(strlen(AT(c, "ask", "e", format("%0100000d", 0)).out) == 100003);

    EXPECT_EXIT(AT(b, "spawn", "n", "counter", "--on", "least-load"), 0, "n runs on");
    EXPECT_EXIT(AT(c, "tell", "n", "one", "--json"), 0, "{}\n");
    EXPECT_EXIT(AT(c, "tell", "n", "two"), 0, "");
    cr_expect_str_eq(AT(c, "ask", "n", "three").out, "3\n");

    EXPECT_EXIT(AT(a, "stop", "n", "--json"), 0, "{}\n");
    EXPECT_EXIT(AT(c, "spawn", "n", "counter", "--on", "random"), 0, "");
    cr_expect_str_eq(AT(c, "ask", "n", "").out, "1\n", "a stopped actor's count is not inherited");

    for (struct device *each = a; each <= c; each++)
        kill(each->pid, SIGTERM);
    for (struct device *each = a; each <= c; each++)
        cr_expect(device_end(each, 0) == 0, "%s", file_text(each->err));
}

Test(verbs, refusals_have_a_code_and_name_the_cause)
{
    site_share_seeds(3);
    device_start(a);
    expect_refusal(AT(a, "spawn", "x", "echo", "--json"), "not_ready", "");
    expect_refusal(AT(a, "ask", "x", "", "--json"), "not_ready", "");
    EXPECT_EXIT(AT(a, "status", "--json"), 0,
                "\"ready\": false, \"quorum\": false, \"coordinator\": null");
    EXPECT_EXIT(AT(a, "status"), 0, "waiting to join");
    UNTIL(strstr(device_problems(a), b->address));
    device_start(b);
    device_start(c);
    UNTIL(site_settled(3));

    EXPECT_EXIT(AT(a, "spawn", "x", "echo"), 0, "");
    expect_refusal(AT(b, "spawn", "x", "echo", "--json"), "already_exists", "");
    expect_refusal(AT(b, "spawn", "x", "echo", "--singleton", "--json"), "already_exists", "");
    expect_refusal(AT(a, "spawn", "y", "nothing", "--json"), "not_registered", "nothing");
    expect_refusal(AT(a, "spawn", "a b", "echo", "--json"), "invalid_name", "letter");
    expect_refusal(AT(a, "spawn", "\xff", "echo", "--json"), "invalid_name", "letter");
    expect_refusal(AT(a, "ask", "", "", "--json"), "invalid_name", "");
    expect_refusal(AT(a, "spawn", "y", "echo", format("%070000d", 0), "--json"), "too_large", "");
    expect_refusal(AT(a, "spawn", "y", "echo", "--role", "gpu", "--json"), "no_candidate", "");
    expect_refusal(AT(a, "tell", "y", "", "--json"), "not_found", "");
    expect_refusal(AT(a, "ask", "y", "", "--json"), "not_found", "");
    expect_refusal(AT(a, "stop", "y", "--json"), "not_found", "");
    expect_refusal(AT(a, "down", b->address, "--json"), "refused", "");
    const struct printed for_people = AT(a, "stop", "y");
    EXPECT_TEXT(for_people.err, "covey: not_found: ");
    cr_expect_str_eq(for_people.out, "");
    EXPECT_EXIT(AT(a, "spawn", "y", "echo"), 0, ""); /* No refusal left a claim behind. */

    kill(a->pid, SIGSTOP);
    expect_refusal(AT(b, "ask", "x", "", "--timeout-ms", "50", "--json"), "timeout", "");
    device_end(a, SIGKILL);
    device_end(c, SIGKILL);
    UNTIL(!device_serves(b));
    expect_refusal(AT(b, "spawn", "z", "echo", "--json"), "no_quorum", "");
    EXPECT_EXIT(AT(b, "status"), 0, "it has no quorum");
    UNTIL(strstr(device_problems(b), c->address));
    expect_refusal(AT(a, "status", "--json"), "unreachable", "no node answers at 0.sock");
}

Test(verbs, events_are_one_object_a_line_until_the_node_leaves)
{
    site_form(3);
    const pid_t follower = process_start(
        (struct launch){WORDS("covey", "events", "--recent", "--json", "--control", a->control),
                        "events", "err", 0});
    UNTIL(file_has("events", "{\"event\": \"ready\""));
    EXPECT_EXIT(AT(a, "spawn", "x", "echo"), 0, "");
    UNTIL(file_has("events", "{\"event\": \"actor_started\""));

    EXPECT_EXIT(AT(c, "leave", "--json"), 0, "{}\n");
    cr_expect(!file_exists(c->control));
    cr_expect(device_end(c, 0) == 0);
    UNTIL(file_has("events", "{\"event\": \"node_left\""));
    cr_expect_str_eq(device_view_of(a, c), "left");

    cr_expect(device_end(a, SIGINT) == 0);
    cr_expect(process_wait(follower) == 1);
    for (char *rest = file_text("events"); *rest;)
        cr_expect(keep_json(json_loads(strsep(&rest, "\n"), 0, NULL)));
}

Test(verbs, a_plugin_adds_a_class)
{
    a->extra = WORDS("--load", "missing.so");
    EXPECT_EXIT(device_try(a), 1, "missing.so");
    a->extra = WORDS("--load", PLUGIN, "--load", PLUGIN);
    EXPECT_EXIT(device_try(a), 1, "already_exists");
    a->extra = WORDS("--load", PLUGIN);
    site_form(1);
    EXPECT_EXIT(AT(a, "spawn", "door", "greeter"), 0, "");
    EXPECT_EXIT(AT(a, "ask", "door", "Ada"), 0, "Hello, Ada. You are visitor 1.\n");
    const char *cut_in_a_character = format("%063dé", 0);
    EXPECT_TEXT(device_ask(a, "door", cut_in_a_character), "0\\xc3. You are");
}

Test(verbs, logs_have_levels_and_can_be_json)
{
    a->extra = WORDS("--log-format", "json");
    site_form(1);
    cr_expect(device_end(a, SIGTERM) == 0);
    char *rest = file_text(a->err);
    EXPECT_TEXT(rest, "\"level\": \"info\"");
    while (*rest) {
        const json_t *entry = keep_json(json_loads(strsep(&rest, "\n"), 0, NULL));
        cr_expect(*text_at(entry, "time") && *text_at(entry, "level") &&
                  *text_at(entry, "message"));
    }
    b->seeds = NULL;
    b->extra = WORDS("--log-level", "error");
    device_start(b);
    cr_expect(device_end(b, SIGTERM) == 0);
    cr_expect_str_eq(file_text(b->err), "");
}

Test(verbs, duties_and_profiles_reach_the_cluster)
{
    a->extra = WORDS("--duty", "witness-only");
    c->extra = WORDS("--duty", "never-witness");
    site_form(2);
    device_start(c);
    UNTIL(device_serves(c) && strcmp(device_view_of(a, c), "ready") == 0);
    for (int i = 0; i < 6; i++) {
        const json_t *spawned =
            AT(a, "spawn", format("w%d", i), "echo", "--on", "round-robin", "--json").json;
        const struct device *host = site_device_at(text_at(spawned, "node"));
        cr_expect(host == b || host == c);
    }
    cr_expect(json_array_size(json_object_get(device_get(a, "status"), "witnesses")) == 2);

    struct device *slow = &devices[3];
    slow->seeds = NULL;
    slow->extra = WORDS("--profile", "slow-link");
    device_start(slow);
    cr_expect(integer_at(device_get(slow, "status"), "lease_ms") == COVEY_SLOW_LINK_LEASE_MS);
}

Test(verbs, a_floor_on_members_and_no_relocation_reach_the_cluster)
{
    a->extra = WORDS("--min-quorum", "3");
    c->extra = WORDS("--no-relocation");
    site_form(3);
    EXPECT_EXIT(AT(c, "spawn", "x", "echo"), 0, "");
    device_end(c, SIGKILL);
    UNTIL(strcmp(device_ask(b, "x", ""), "not_found") == 0);
    UNTIL(strstr(device_problems(a), "the minimum is set to 3"));
    expect_refusal(AT(a, "spawn", "y", "echo", "--json"), "no_quorum", "");
}

/* Whether what the terminal has been sent so far includes `text`. */
static bool terminal_shows(int terminal, const char **screen, const char *text)
{
    char piece[4096];
    for (ssize_t size; (size = read(terminal, piece, sizeof piece)) > 0;)
        *screen = format("%s%.*s", *screen, (int)size, piece);
    return strstr(*screen, text) != NULL;
}

Test(verbs, a_terminal_gets_colour_and_a_live_view_but_no_foreign_escapes)
{
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    require(terminal >= 0 && unlockpt(terminal) == 0, "a pseudo-terminal");
    const char *tty = ptsname(terminal);
    const char *screen = "";
    setenv("TERM", "xterm", 1);
    unsetenv("NO_COLOR");
    setenv("COVEY_CONTROL", a->control, 1);
    site_form(1);
    EXPECT_EXIT(COVEY("spawn", "e", "echo", "\033]0;title\a"), 0, "");
    process_wait(process_start((struct launch){WORDS("covey", "ask", "e", ""), tty, tty, 0}));
    UNTIL(terminal_shows(terminal, &screen, "\\x1b]0;title\\x07"));
    process_wait(process_start((struct launch){WORDS("covey", "status"), tty, tty, 0}));
    UNTIL(terminal_shows(terminal, &screen, "\033[32mserving"));

    const pid_t top = process_start((struct launch){WORDS("covey", "top"), tty, tty, 0});
    UNTIL(terminal_shows(terminal, &screen, "MEMBER"));
    EXPECT_EXIT(COVEY("spawn", "newcomer", "echo", "--singleton"), 0, "");
    UNTIL(terminal_shows(terminal, &screen, "newcomer"));
    device_end(a, SIGKILL);
    UNTIL(terminal_shows(terminal, &screen, "not answering"));
    kill(top, SIGINT);
    UNTIL(terminal_shows(terminal, &screen, "\033[?1049l"));
    cr_expect(process_wait(top) == 0);
    close(terminal);
}

Test(verbs, promtool_accepts_the_metrics)
{
    require(RUN("promtool", "--version").status == 0, "promtool");
    site_form(1);
    file_write("metrics", AT(a, "metrics").out);
    EXPECT_TEXT(file_text("metrics"), "# TYPE covey_messages_handled_total counter\n");
    EXPECT_EXIT(RUN("sh", "-c", "promtool check metrics < metrics"), 0, "");
}

#ifdef EXPORTER
static struct printed fetch(const char *base, const char *path)
{
    return RUN("curl", "--silent", "--include", "--noproxy", "*", "--max-time", "20",
               format("%s%s", base, path));
}

Test(verbs, the_exporter_serves_metrics_and_health)
{
    require(RUN("curl", "--version").status == 0, "curl");
    EXPECT_EXIT(RUN(EXPORTER, "--listen", "9740"), 2, "HOST:PORT");
    const pid_t exporter = process_start((struct launch){
        WORDS(EXPORTER, "--listen", "127.0.0.1:0", "--control", a->control), "out", "err", 0});
    UNTIL(file_has("err", "/metrics\n"));
    const char *url = strstr(file_text("err"), "http://");
    const char *base = format("%.*s", (int)(strlen(url) - strlen("/metrics\n")), url);
    EXPECT_EXIT(RUN(EXPORTER, "--listen", format("%s", base + strlen("http://"))), 1, "in use");

    EXPECT_EXIT(fetch(base, "/healthz"), 0, " 503 ");
    EXPECT_EXIT(fetch(base, "/metrics"), 0, "no node answers");
    site_share_seeds(2);
    device_start(a);
    EXPECT_EXIT(fetch(base, "/healthz"), 0, "not serving");
    device_start(b);
    UNTIL(site_settled(2));
    EXPECT_EXIT(fetch(base, "/healthz"), 0, " 200 ");
    EXPECT_EXIT(fetch(base, "/metrics"), 0, "\ncovey_messages_handled_total 0\n");
    EXPECT_EXIT(fetch(base, "/"), 0, " 404 ");
    kill(exporter, SIGTERM);
    cr_expect(process_wait(exporter) == 0);
}
#endif
