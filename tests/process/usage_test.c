/* What needs no running node: help, wrong usage, and settings from their three sources. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/process/site.h"

TestSuite(usage, .init = site_open, .fini = site_close, .timeout = TEST_TIMEOUT_S);

static char *const commands[] = {"demo",    "keygen", "node",   "run",     "top",        "status",
                                 "members", "actors", "events", "metrics", "spawn",      "tell",
                                 "ask",     "stop",   "leave",  "down",    "reload-keys"};

Test(usage, every_command_has_help_and_a_place_in_the_manual)
{
    const struct printed overview = COVEY("--help");
    const char *manual = file_text(SOURCE_DIR "/cmd/share/covey.1");
    char *plain = format("%s", manual);
    for (char *to = plain; (*to = *manual); manual++)
        to += *manual != '\\';
    const char *reference = file_text(SOURCE_DIR "/docs/cli.md");

    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        EXPECT_EXIT(overview, 0, format("\n  %s ", commands[i]));
        EXPECT_TEXT(plain, commands[i]);
        const struct printed help = COVEY(commands[i], "--help");
        EXPECT_EXIT(help, 0, format("Usage: covey %s", commands[i]));
        for (const char *at = help.out; (at = strstr(at, "\n  --")); at++) {
            const char *flag = format("%.*s", (int)strcspn(at + 3, " \n"), at + 3);
            EXPECT_TEXT(plain, flag);
            EXPECT_TEXT(reference, flag);
        }
    }
    EXPECT_EXIT(COVEY("--version"), 0, "covey " COVEY_VERSION "\n");
}

Test(usage, keygen_prints_a_new_key_on_one_line)
{
    const struct printed first = COVEY("keygen");
    EXPECT_EXIT(first, 0, "=\n");
    cr_expect(strlen(first.out) == COVEY_KEY_TEXT_SIZE);
    cr_expect_str_neq(first.out, COVEY("keygen").out);
}

Test(usage, output_that_cannot_be_written_is_a_failure)
{
    const pid_t pid =
        process_start((struct launch){WORDS("covey", "keygen"), "/dev/full", "err", 0});
    cr_expect(process_wait(pid) == 1);
    EXPECT_TEXT(file_text("err"), "No space left");
}

Test(usage, wrong_usage_exits_with_2_and_names_the_mistake)
{
    EXPECT_EXIT(RUN("covey"), 2, "a command is needed");
    EXPECT_EXIT(COVEY("frobnicate"), 2, "unknown command 'frobnicate'");
    EXPECT_EXIT(COVEY("--json", "status"), 2, "options go after the command");
    EXPECT_EXIT(COVEY("status", "--loud"), 2, "unknown option '--loud'");
    EXPECT_EXIT(COVEY("status", "-xy"), 2, "unknown option '-xy'");
    EXPECT_EXIT(COVEY("status", "--control"), 2, "--control needs a value");
    EXPECT_EXIT(COVEY("status", "--json=yes"), 2, "--json takes no value");
    EXPECT_EXIT(COVEY("status", "now"), 2, "unexpected argument 'now'");
    EXPECT_EXIT(COVEY("ask", "a"), 2, "covey ask NAME TEXT");
    EXPECT_EXIT(COVEY("ask", "a", "b", "--timeout-ms", "-1"), 2, "not a whole number");
    EXPECT_EXIT(COVEY("tell", "a", "\xff"), 2, "not UTF-8");
    EXPECT_EXIT(COVEY("spawn", "a", "echo", "--on", "mars"), 2, "round-robin|random");
    EXPECT_EXIT(COVEY("spawn", "a", "echo", "--singleton", "--on", "local"), 2, "singleton");
    EXPECT_EXIT(COVEY("node"), 2, "--key-file is required");
    EXPECT_EXIT(COVEY("node", "--key-file", "site.key"), 2, "--bind");
    EXPECT_EXIT(COVEY("\033[2Jx\n"), 2, "'\\x1b[2Jx\\x0a'");
}

static struct printed node_with(char **extra)
{
    struct device device = devices[0];
    device.extra = extra;
    return device_try(&device);
}

Test(usage, bad_node_options_are_refused_before_anything_is_written)
{
    EXPECT_EXIT(node_with(WORDS("--diskless")), 2, "not both");
    EXPECT_EXIT(node_with(WORDS("--cluster", "../up")), 2, "--cluster: '../up' is not a name");
    EXPECT_EXIT(node_with(WORDS("--min-quorum", "99999999999999999999")), 2, "whole number");
    EXPECT_EXIT(node_with(WORDS("--duty", "none")), 2, "witness-only");
    EXPECT_EXIT(node_with(WORDS("--join", "127.0.0.1")), 2, "not HOST:PORT");
    EXPECT_EXIT(node_with(WORDS("--join", "127.0.0.1:70000")), 2, "port");
    EXPECT_EXIT(node_with(WORDS("--state-dir", "")), 2, "empty");
    EXPECT_EXIT(node_with(WORDS("--join", "")), 2, "--join: the value is empty");
    EXPECT_EXIT(COVEY("node", "--key-file", "site.key", "--bind", "127.0.0.1:0"), 2, "--state-dir");
    setenv("COVEY_LOG_LEVEL", "loud", 1);
    EXPECT_EXIT(node_with(NULL), 2, "COVEY_LOG_LEVEL: 'loud'");
    cr_expect(!file_exists(devices[0].state_dir));
}

Test(usage, run_checks_its_name_and_command)
{
    devices[0].verb = WORDS("run", "job");
    EXPECT_EXIT(node_with(NULL), 2, "must follow '--'");
    EXPECT_EXIT(node_with(WORDS("--")), 2, "must follow '--'");
    EXPECT_EXIT(node_with(WORDS("--", "no-such-program")), 2, "no program 'no-such-program'");
    EXPECT_EXIT(node_with(WORDS("--", "./site.key")), 2, "not an executable file");
    devices[0].verb = WORDS("run", "a job");
    EXPECT_EXIT(node_with(WORDS("--", "true")), 2, "'a job' is not a name");
}

Test(usage, a_bad_key_file_is_refused)
{
    EXPECT_EXIT(node_with(WORDS("--key-file", "missing.key")), 1, "missing.key");
    file_write("bad.key", "hunter2\n");
    const struct printed bad = node_with(WORDS("--key-file", "bad.key"));
    EXPECT_EXIT(bad, 1, "key");
    cr_expect(!strstr(bad.err, "hunter2"));
    chmod("site.key", 0644);
    EXPECT_EXIT(node_with(NULL), 1, "chmod");
}

static struct printed with_config(const char *text)
{
    file_write("covey.conf", text);
    return COVEY("node", "--config", "covey.conf");
}

Test(usage, a_mistake_in_the_file_names_its_line)
{
    EXPECT_EXIT(with_config("# notes\n\ncolour = red\n"), 2, "covey.conf:3: unknown key 'colour'");
    EXPECT_EXIT(with_config("cluster = a\r\nmin-quorum = two\r\n"), 2,
                "covey.conf:2: min-quorum: 'two'");
    EXPECT_EXIT(with_config("#\rcluster = a\rbind = nowhere\r"), 2,
                "covey.conf:3: bind: 'nowhere'");
    EXPECT_EXIT(with_config("diskless\nx = 1\n"), 2, "covey.conf:1: expected 'key = value'");
    EXPECT_EXIT(with_config("lease-ms = 2"), 2, "covey.conf:1: lease-ms: '2'");
    EXPECT_EXIT(with_config("diskless = maybe"), 2, "covey.conf:1: diskless: 'maybe'");
    EXPECT_EXIT(with_config("cluster = a\ncluster = b\n"), 2, "covey.conf:2: cluster is set twice");
    EXPECT_EXIT(with_config("[other]\ncluster = a\n"), 2, "covey.conf:2: 'cluster' is under");
    EXPECT_EXIT(with_config("control = \"a # b\"\n"), 2, "covey.conf:1: the quotes");
    EXPECT_EXIT(with_config(format("\nstate-dir = %020000d\n", 0)), 2,
                "covey.conf:2: the line is longer");
    EXPECT_EXIT(with_config(format("# %020000d\nx = 1\n", 0)), 2, "covey.conf:2: unknown key 'x'");
    cr_assert(truncate("covey.conf", 0) == 0 && truncate("covey.conf", 8) == 0);
    EXPECT_EXIT(COVEY("node", "--config", "covey.conf"), 2, "save the file as UTF-8");
    EXPECT_EXIT(COVEY("node", "--config", "missing.conf"), 2, "cannot read missing.conf");
    EXPECT_EXIT(COVEY("node", "--config", "."), 2, "cannot read .");
}

static const char *own_roles(struct device *device)
{
    const json_t *self = json_array_get(device_get(device, "members"), 0);
    const json_t *roles = json_object_get(self, "roles");
    const char *text = "";
    for (size_t i = 0; i < json_array_size(roles); i++)
        text = format("%s %s", text, json_string_value(json_array_get(roles, i)));
    return text;
}

Test(usage, flags_win_over_the_environment_and_that_over_the_file)
{
    cr_assert(mkdir("etc", 0700) == 0 && rename("site.key", "etc/my key") == 0);
    file_write("etc/covey.conf",
               format("\xef\xbb\xbf; as an editor on Windows saves it\r\n[Node]\r\n"
                      "  Key_File = \"my key\"\r\n\tbind: %s  # here\r\n"
                      "role = a, b\r\nrole =\u00a0c ; and\r\ndiskless = Yes\r\ncontrol = ../0.sock",
                      devices[0].address));
    struct device *device = &devices[0];
    const char *const address = device->address;
    char *const state_dir = device->state_dir;
    device->key_file = device->address = NULL;
    device->extra = WORDS("--config", "etc/covey.conf");

    device_start(device);
    cr_expect_str_eq(text_at(device_get(device, "status"), "address"), address);
    cr_expect_str_eq(own_roles(device), " a b c");
    cr_expect(file_exists(state_dir), "--state-dir wins over the file's diskless");
    device_end(device, SIGKILL);

    setenv("COVEY_ROLE", "d,e", 1);
    device_start(device);
    cr_expect_str_eq(own_roles(device), " d e");
    device_end(device, SIGKILL);

    setenv("COVEY_CONFIG", "etc/covey.conf", 1);
    device->extra = WORDS("--role", "f", "--role", "g");
    device_start(device);
    cr_expect_str_eq(own_roles(device), " f g");
}

Test(usage, the_example_file_is_valid)
{
    devices[0].seeds = devices[0].address;
    devices[0].extra = WORDS("--config", SOURCE_DIR "/cmd/share/covey.conf");
    device_start(&devices[0]);
    UNTIL(device_serves(&devices[0]));
}

Test(usage, the_systemd_unit_is_valid)
{
    require(RUN("systemd-analyze", "--version").status == 0, "systemd-analyze");
    const char *unit = file_text(SOURCE_DIR "/cmd/share/covey.service");
    const char *located = "";
    for (const char *at; (at = strstr(unit, "=covey ")); unit = at + strlen("=covey"))
        located = format("%s%.*s=%s", located, (int)(at - unit), unit, COVEY_PROGRAM);
    file_write("covey.service", format("%s%s", located, unit));
    chmod("covey.service", 0644);
    const struct printed verdict = RUN("systemd-analyze", "verify", "--man=no", "./covey.service");
    EXPECT_EXIT(verdict, 0, "");
    cr_expect(!strstr(verdict.err, "covey.service"), "%s", verdict.err);
}
