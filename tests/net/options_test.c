/* Every way that a clustered node refuses to start, and the words that it uses. */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/net/keys.h"
#include "tests/support/rig.h"

static struct rig rig;

static void open_rig(void)
{
    rig_open(&rig, NULL, 0);
}

TestSuite(options, .init = open_rig, .timeout = 120);

#define KEYED .keys = KEY_A, .diskless = true
#define BOUND KEYED, .bind = "127.0.0.1:0"

/* NULL for `cause` expects success. */
static void expect_start(covey_cluster_options cluster, const char *cause)
{
    struct counting_heap heap = {0};
    const covey_options options = {.cluster = &cluster,
                                   .allocator = counting_heap_allocator(&heap)};
    covey_system *system = NULL;
    char error[COVEY_ERROR_TEXT_SIZE] = "";
    const covey_status status = covey_create(&options, &system, error);
    if (cause == NULL)
        cr_assert_eq(status, COVEY_OK, "%s", error);
    else
        cr_assert(status != COVEY_OK && strstr(error, cause) != NULL, "\"%s\" lacks \"%s\"", error,
                  cause);
    if (status == COVEY_OK)
        covey_destroy(system);
    cr_assert_eq(heap.live_bytes, 0);
}

Test(options, a_bad_option_is_refused_with_its_cause)
{
    static const struct {
        covey_cluster_options options;
        const char *cause;
    } cases[] = {
        {{.bind = "127.0.0.1:0", .diskless = true}, "needs a key"},
        {{BOUND, .key_file = "key"}, "not both"},
        {{.keys = "# none", .bind = "127.0.0.1:0", .diskless = true}, "holds no key"},
        {{.keys = KEY_A "\nsecret", .bind = "127.0.0.1:0", .diskless = true}, "line 2 of"},
        {{.keys = KEY_A, .bind = "127.0.0.1:0"}, "state directory, or an explicit diskless"},
        {{BOUND, .state_dir = "state"}, "not both"},
        {{KEYED}, "needs a bind address"},
        {{KEYED, .bind = "127.0.0.1"}, "has no port"},
        {{KEYED, .bind = ":7946"}, "has no host"},
        {{KEYED, .bind = "127.0.0.1:65536"}, "port must be a number"},
        {{KEYED, .bind = "127.0.0.1:-1"}, "port must be a number"},
        {{KEYED, .bind = "127.0.0.256:0"}, "not an IPv4 address"},
        {{KEYED, .bind = "device.example:0"}, "must be an IP address"},
        {{KEYED, .bind = "udp://127.0.0.1:0"}, "not a URL"},
        {{KEYED, .bind = "::1"}, "needs brackets"},
        {{KEYED, .bind = "::1:7946"}, "needs brackets"},
        {{KEYED, .bind = "[::1]"}, "has no port"},
        {{KEYED, .bind = "[]:0"}, "not an IPv6 address"},
        {{KEYED, .bind = "[::ffff:127.0.0.1]:0"}, "IPv4 address plainly"},
        {{KEYED, .bind = "[fe80::1]:0"}, "needs a zone"},
        {{KEYED, .bind = "[fe80::1%]:0"}, "zone must name"},
        {{KEYED, .bind = "[fe80::1%nosuch0]:0"}, "zone names no interface"},
        {{KEYED, .bind = "0.0.0.0:0"}, "give an address to advertise"},
        {{KEYED, .bind = "[::]:0"}, "give an address to advertise"},
        {{KEYED, .bind = "192.0.2.1:0"}, "no interface of this device has that address"},
        {{BOUND, .advertise = "0.0.0.0:1"}, "advertised address is a wildcard"},
        {{BOUND, .advertise = "[::1]:1"}, "IPv4 and the other IPv6"},
        {{BOUND, .seeds = "device"}, "has no port"},
        {{BOUND, .seeds = "a:1 b:1"}, "separate addresses with commas"},
        {{BOUND, .seeds = "127.0.0.1:0"}, "port is 0"},
        {{BOUND, .seeds = "0.0.0.0:1"}, "wildcard"},
        {{BOUND, .seeds = "[::1]:1"}, "IPv4 and the other IPv6"},
        {{BOUND, .seeds = "a\x1b[2J:1"}, "\"a?[2J:1\""},
        {{BOUND, .name = "two words"}, "cluster name \"two words\""},
        {{BOUND, .name = ""}, "cluster name"},
        {{BOUND, .roles = "gpu,-x"}, "role \"-x\""},
        {{BOUND, .roles = "a,b,c,d,e,f,g,h,i"}, "at most 8 roles"},
        {{BOUND, .lease_ms = 199}, "from 200 to 600000 ms"},
        {{BOUND, .lease_ms = 600001}, "from 200 to 600000 ms"},
        {{BOUND, .minimum_member_quorum = 1000000}, "never met"},
        {{BOUND, .lease_ms = 200, .roles = "a,b,c,d,e,f,g,h,a"}, NULL},
        {{KEYED, .bind = " LocalHost:0\r\n", .lease_ms = 600000}, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_start(cases[i].options, cases[i].cause);
    rig_close(&rig);
}

Test(options, too_many_seeds_are_refused)
{
    char seeds[32 * (COVEY_SEEDS_MAX + 1)] = "";
    for (int i = 1; i <= COVEY_SEEDS_MAX + 1; i++)
        (void)snprintf(strchr(seeds, '\0'), 32, "127.0.0.1:%d,", i);
    expect_start((covey_cluster_options){BOUND, .seeds = seeds}, "more than 31 seeds");
    rig_close(&rig);
}

static void expect_roles(const covey_member_info *member, void *context)
{
    cr_assert_str_eq(member->roles, "gpu,uplink");
    ++*(int *)context;
}

Test(options, roles_are_trimmed_and_not_repeated)
{
    rig_add(&rig)->cluster.roles = " gpu ,, uplink,gpu,";
    rig_start(&rig.nodes[0]);
    rig_settle(&rig);
    int members = 0;
    covey_each_member(rig.nodes[0].system, expect_roles, &members);
    cr_assert_eq(members, 1);
    rig_close(&rig);
}

struct path_text {
    char text[2 * RIG_PATH_SIZE];
};

static struct path_text path_in(const char *directory, const char *name)
{
    struct path_text path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s", directory, name);
    return path;
}

static void write_file(const char *path, const char *contents, mode_t mode)
{
    FILE *file = fopen(path, "w");
    cr_assert(file != NULL && fputs(contents, file) >= 0 && fclose(file) == 0);
    cr_assert_eq(chmod(path, mode), 0);
}

Test(options, a_key_file_must_be_a_private_file)
{
    const struct path_text path = path_in(rig.directory, "key");
    covey_cluster_options options = {
        .key_file = path.text, .bind = "127.0.0.1:0", .diskless = true};
    expect_start(options, "no such file");
    write_file(path.text, KEY_A "\n", 0604);
    expect_start(options, "chmod 600");
    write_file(path.text, KEY_A "\n", 0640);
    expect_start(options, "chmod 600");
    write_file(path.text, KEY_A "\r\n", 0400);
    expect_start(options, NULL);
    options.key_file = rig.directory;
    expect_start(options, "directory");
    rig_close(&rig);
}

static covey_cluster_options stored_in(const char *directory)
{
    return (covey_cluster_options){.keys = KEY_A, .bind = "127.0.0.1:0", .state_dir = directory};
}

Test(options, a_port_or_a_state_directory_in_use_is_refused)
{
    rig_form(&rig, 1);
    expect_start((covey_cluster_options){KEYED, .bind = rig.nodes[0].address}, "already in use");
    expect_start(stored_in(rig.nodes[0].state_dir), "another node is using it");
    rig_close(&rig);
}

Test(options, a_truncated_state_file_is_never_a_fresh_start)
{
    rig_form(&rig, 1);
    rig_crash(&rig.nodes[0]);
    const struct path_text file = path_in(rig.nodes[0].state_dir, "state");
    struct stat status;
    cr_assert_eq(stat(file.text, &status), 0);
    for (off_t size = status.st_size - 1; size >= 0; size--) {
        cr_assert_eq(truncate(file.text, size), 0);
        expect_start(stored_in(rig.nodes[0].state_dir), "damaged");
    }
    rig_close(&rig);
}

Test(options, a_state_directory_is_made_if_it_can_be)
{
    expect_start(stored_in(path_in(rig.directory, "a/b//c/").text), NULL);
    write_file(path_in(rig.directory, "file").text, "", 0600);
    expect_start(stored_in(path_in(rig.directory, "file/below").text), "not a directory");
    rig_close(&rig);
}

/* A limit on file size fails writes as a full disk does, and binds root too. */
static void limit_files_to(rlim_t bytes)
{
    struct rlimit limit;
    cr_assert(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &limit) == 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static bool cannot_write(const struct rig_node *node)
{
    const covey_health health = rig_health(node);
    return strstr(health.problems, "the state file cannot be written") != NULL;
}

Test(options, a_full_disk_is_refused_at_the_start_and_reported_later)
{
    rig_start(rig_add(&rig));
    limit_files_to(0);
    expect_start(stored_in(path_in(rig.directory, "full").text), "cannot use the state directory");
    RIG_UNTIL(&rig, cannot_write(&rig.nodes[0]));
    limit_files_to(RLIM_INFINITY);
    rig_settle(&rig);
    cr_assert_not(cannot_write(&rig.nodes[0]));
    rig_close(&rig);
}
