/* Keys, addresses, state directories and lost witnesses, as an operator meets them. */
#include <glob.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/process/network.h"
#include "tests/process/timeline.h"

TestSuite(operating, .init = site_open, .fini = site_close, .timeout = TEST_TIMEOUT_S);

static struct device *const a = &devices[0];
static struct device *const b = &devices[1];
static struct device *const c = &devices[2];

static void expect_to_be_left_out(struct device *stranger, const char *cause)
{
    device_start(stranger);
    UNTIL(strstr(device_problems(stranger), cause));
    EXPECT_EXIT(AT(stranger, "spawn", "clock", "ticker", "--singleton", "--timeout-ms", "2500"), 1,
                "");
    EXPECT_EXIT(AT(stranger, "status"), 0, cause);
    cr_expect(!device_serves(stranger));
    cr_expect_str_neq(device_view_of(a, stranger), "ready");
}

Test(operating, a_wrong_key_is_explained)
{
    site_form(1);
    file_write("other.key", COVEY("keygen").out);
    b->key_file = "other.key";
    expect_to_be_left_out(b, "key");
}

Test(operating, a_foreign_cluster_name_is_explained)
{
    site_form(1);
    b->extra = WORDS("--cluster", "elsewhere");
    expect_to_be_left_out(b, "cluster name");
}

static void roll_out(const char *keys)
{
    file_write("site.key", keys);
    EXPECT_EXIT(AT(a, "reload-keys", "--json"), 0, "{}");
    cr_assert(truncate(b->err, 0) == 0);
    kill(b->pid, SIGHUP);
    UNTIL(file_has(b->err, "read the key file again"));
}

Test(operating, the_key_is_rotated_with_one_node_off)
{
    const char *old_key = file_text("site.key");
    const char *new_key = COVEY("keygen").out;
    file_write("c.key", old_key);
    c->key_file = "c.key";
    site_form(3);
    device_end(c, SIGKILL);
    EXPECT_EXIT(AT(a, "spawn", "clock", "ticker", "--singleton", "--timeout-ms", "20000"), 0, "");

    file_write("site.key", "not a key\n");
    EXPECT_EXIT(AT(a, "reload-keys"), 1, "key");
    roll_out(format("%s%s", old_key, new_key));
    roll_out(format("%s%s", new_key, old_key));
    device_start(c);
    UNTIL(site_settled(3));
    device_insist(c, "clock", "");
    device_end(c, SIGKILL);

    roll_out(new_key);
    expect_to_be_left_out(c, "key");
    timeline_check();
    cr_expect(timeline_read()->count == 1, "the singleton was not disturbed");
}

Test(operating, down_recovers_from_the_loss_of_the_majority)
{
    site_form(3);
    EXPECT_EXIT(AT(b, "spawn", "meter", "counter"), 0, "");
    cr_expect_str_eq(device_ask(a, "meter", ""), "1");
    UNTIL(device_host_of(a, "meter") == b);
    device_end(b, SIGKILL);
    device_end(c, SIGKILL);
    UNTIL(!device_serves(a));
    EXPECT_EXIT(AT(a, "down", "nowhere"), 1, "nowhere");
    EXPECT_EXIT(AT(a, "down", b->address, "--json"), 0, "{}");
    EXPECT_EXIT(AT(a, "down", c->address), 0, "");
    UNTIL(site_settled(1));
    device_insist(a, "meter", "");
    cr_expect(device_host_of(a, "meter") == a);
}

static struct printed bound_to(char *address)
{
    struct device device = *c;
    device.address = address;
    return device_try(&device);
}

Test(operating, an_unusable_address_is_explained)
{
    device_start(a);
    EXPECT_EXIT(bound_to(a->address), 1, "in use");
    EXPECT_EXIT(bound_to("0.0.0.0:7400"), 1, "advertise");
    EXPECT_EXIT(bound_to("[::]:7400"), 1, "advertise");
    EXPECT_EXIT(bound_to("::1:7400"), 2, "brackets");
    EXPECT_EXIT(bound_to("[::1]"), 2, "HOST:PORT");
    EXPECT_EXIT(bound_to("[fe80::1%nothing0]:7400"), 1, "the zone names no interface");
}

static void form_over_ipv6(const char *prefix, const char *zone)
{
    network_build(2);
    for (int i = 0; i < 2; i++) {
        char *host = format("%s::%d", prefix, i + 1);
        const struct printed added =
            run_in(devices[i].namespace,
                   WORDS("ip", "address", "add", format("%s/64", host), "dev", "eth0", "nodad"));
        require(added.status == 0, "IPv6");
        devices[i].address = format("[%s%s]:7400", host, zone);
    }
    site_form(2);
    EXPECT_EXIT(AT(a, "spawn", "e", "echo"), 0, "");
    cr_expect_str_eq(device_ask(b, "e", "over IPv6"), "over IPv6");
}

Test(operating, ipv6_works)
{
    form_over_ipv6("fd00", "");
}

Test(operating, ipv6_works_with_a_zone)
{
    form_over_ipv6("fe80", "%eth0");
}

Test(operating, a_wildcard_works_with_an_advertised_address)
{
    network_build(2);
    a->extra = WORDS("--bind", "0.0.0.0:7400", "--advertise", a->address);
    site_form(2);
    cr_expect_str_eq(device_view_of(b, a), "ready");
    c->namespace = a->namespace;
    EXPECT_EXIT(bound_to("10.0.0.99:7401"), 1, "10.0.0.99");
}

static char *state_file_of(const struct device *device)
{
    glob_t found;
    cr_assert(glob(format("%s/*", device->state_dir), 0, NULL, &found) == 0);
    char *path = NULL;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat file;
        if (stat(found.gl_pathv[i], &file) == 0 && file.st_size > 0)
            path = format("%s", found.gl_pathv[i]);
    }
    globfree(&found);
    cr_assert(path, "there is no state file");
    return path;
}

Test(operating, a_state_directory_in_use_or_damaged_is_refused)
{
    site_form(1);
    b->state_dir = a->state_dir;
    EXPECT_EXIT(device_try(b), 1, a->state_dir);
    cr_expect(device_serves(a));
    device_end(a, SIGKILL);

    const char *path = state_file_of(a);
    struct stat file;
    cr_assert(stat(path, &file) == 0);
    const off_t sizes[] = {file.st_size - 1, file.st_size / 2, 0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        cr_assert(truncate(path, sizes[i]) == 0);
        EXPECT_EXIT(device_try(a), 1, a->state_dir);
        cr_expect(stat(path, &file) == 0 && file.st_size == sizes[i], "it is left as it was");
    }
    a->state_dir = "site.key";
    EXPECT_EXIT(device_try(a), 1, "site.key");
}

Test(operating, a_full_disk_is_never_a_silent_fresh_start)
{
    require(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
                mkdir(a->state_dir, 0700) == 0 &&
                mount("none", a->state_dir, "tmpfs", 0, "size=4k") == 0,
            "the right to mount a private file system");
    char *filler = format("%s/filler", a->state_dir);
    file_write(filler, format("%04096d", 0));
    char *words[WORDS_MAX];
    const pid_t node = process_start((struct launch){device_command(a, words), a->out, a->err, 0});
    UNTIL(strcasestr(file_text(a->err), "no space left"));
    EXPECT_EXIT(AT(a, "spawn", "clock", "ticker", "--singleton", "--timeout-ms", "3000"), 1, "");
    kill(node, SIGKILL);
    process_wait(node);

    unlink(filler);
    site_form(1);
    device_end(a, SIGKILL);
    cr_expect(umount(a->state_dir) == 0);
}

static pid_t start_demo(void)
{
    cr_assert(mkdir("tmp", 0700) == 0);
    setenv("TMPDIR", "tmp", 1);
    setenv("COVEY_DISKLESS", "a user's own setting", 1);
    return process_start((struct launch){WORDS("covey", "demo"), "demo", "demo", 0});
}

static void expect_nothing_left_of_the_demo(void)
{
    cr_expect(rmdir("tmp") == 0, "files are left");
    int nodes = 0;
    for (const char *at = file_text("demo"); (at = strstr(at, " pid ")); at++, nodes++)
        cr_expect(!process_exists((pid_t)strtol(at + strlen(" pid "), NULL, 10)), "a node is left");
    cr_expect(nodes > 0);
}

Test(operating, the_demo_passes_and_cleans_up)
{
    cr_expect(process_wait(start_demo()) == 0, "%s", file_text("demo"));
    EXPECT_TEXT(file_text("demo"), "Every step was checked");
    expect_nothing_left_of_the_demo();
}

Test(operating, an_interrupted_demo_cleans_up)
{
    const pid_t demo = start_demo();
    UNTIL(file_has("demo", "joined"));
    kill(demo, SIGINT);
    cr_expect(process_wait(demo) == 128 + SIGINT);
    expect_nothing_left_of_the_demo();
}
