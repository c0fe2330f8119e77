#include "bench/scene.h"

#include "bench/group.h"
#include "bench/os.h"
#include "bench/workloads/workloads.h"

#include <err.h>
#include <jansson.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DEFAULT_LEASE_MS = 2000,
    SEATS_MAX = 15,
    POLL_MS = 20
};

uint32_t scene_lease_ms(const struct scene *scene)
{
    return scene->lease_ms ? scene->lease_ms : DEFAULT_LEASE_MS;
}

static uint32_t seat_count(const struct scene *scene)
{
    const uint32_t members = scene->nodes + scene->programs;
    return members < SEATS_MAX ? members : SEATS_MAX;
}

static struct child *new_child(struct bench *bench)
{
    if (bench->child_count == CHILDREN_MAX)
        errx(EXIT_FAILURE, "a scene has at most %d processes", CHILDREN_MAX);
    struct child *child = &bench->children[bench->child_count++];
    snprintf(child->address, sizeof child->address, "127.0.0.1:%u", reserve_port());
    return child;
}

static void start_served_node(struct bench *bench, struct child *child)
{
    char role[32];
    char busy_poll[32];
    snprintf(role, sizeof role, NODE_ROLE "%d", (int)(child - bench->children));
    snprintf(busy_poll, sizeof busy_poll, "%u", bench->scene->busy_poll_us);
    const char *verbose = bench->options->verbose ? "--verbose" : NULL;
    const char *const argv[] = {"/proc/self/exe", "--serve",
                                "--key-file",     bench->key_file,
                                "--bind",         child->address,
                                "--join",         bench->seeds,
                                "--role",         role,
                                "--busy-poll",    busy_poll,
                                verbose,          NULL};
    child->pid = start_program(argv, false, &child->output);
}

static void wait_until_serving(struct bench *bench, const struct child *child)
{
    char line[256];
    bench_wait_readable(bench, child->output);
    if (read(child->output, line, sizeof line) <= 0)
        errx(EXIT_FAILURE, "the node at %s ended before it was ready", child->address);
}

static void start_covey_node(struct bench *bench, struct child *child)
{
    char program[PATH_MAX];
    char state[PATH_MAX];
    char name[32];
    char lease[32];
    const int index = (int)(child - bench->children);
    sibling_path(program, "covey");
    snprintf(name, sizeof name, "%d.state", index);
    join_path(state, bench->directory, name);
    snprintf(name, sizeof name, "%d.sock", index);
    join_path(child->control, bench->directory, name);
    snprintf(lease, sizeof lease, "%u", bench->scene->lease_ms);
    const char *lease_flag = bench->scene->lease_ms ? "--lease-ms" : NULL;
    const char *const argv[] = {program,       "node",         "--key-file", bench->key_file,
                                "--bind",      child->address, "--join",     bench->seeds,
                                "--state-dir", state,          "--control",  child->control,
                                lease_flag,    lease,          NULL};
    child->pid = start_program(argv, !bench->options->verbose, &child->output);
}

static bool program_is_settled(struct bench *bench, const struct child *child)
{
    if (waitpid(child->pid, NULL, WNOHANG) != 0)
        errx(EXIT_FAILURE, "`covey node` ended; --verbose shows why");
    char program[PATH_MAX];
    sibling_path(program, "covey");
    char *text = bench_try_command(bench, (const char *const[]){program, "status", "--json",
                                                                "--control", child->control, NULL});
    json_t *status = text ? json_loads(text, 0, NULL) : NULL;
    const bool settled =
        json_is_true(json_object_get(status, "ready")) &&
        json_is_true(json_object_get(status, "quorum")) &&
        json_array_size(json_object_get(status, "witnesses")) >= seat_count(bench->scene);
    json_decref(status);
    free(text);
    return settled;
}

void scene_check_programs(struct bench *bench)
{
    for (uint32_t i = bench->child_count - bench->scene->programs; i < bench->child_count; i++)
        while (!program_is_settled(bench, &bench->children[i]))
            bench_sleep(bench, 10 * POLL_MS);
}

static void count_ready(const covey_member_info *member, void *context)
{
    *(uint32_t *)context += member->state == COVEY_MEMBER_READY;
}

static bool is_settled(struct bench *bench)
{
    covey_health health;
    must(bench->system, covey_get_health(bench->system, &health), "health");
    if (!health.ready || !health.quorum)
        return false;
    if (bench->options->join)
        return true;
    uint32_t ready = 0;
    must(bench->system, covey_each_member(bench->system, count_ready, &ready), "members");
    return ready == bench->child_count + 1 && health.witness_count >= seat_count(bench->scene);
}

static void open_system(struct bench *bench, const covey_cluster_options *cluster)
{
    node_open(&bench->node, cluster, bench->scene->busy_poll_us, bench->options->verbose);
    bench->system = bench->node.system;
    const covey_class *const classes[] = {&source_class, &player_class, &relay_class, &mayfly_class,
                                          &host_class};
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        covey_class with_context = *classes[i];
        with_context.context = bench;
        must(bench->system, covey_register(bench->system, &with_context), "register");
    }
}

/* This process joins last, so it is never the coordinator and never hosts a singleton. */
static void join_cluster(struct bench *bench)
{
    char state[PATH_MAX];
    join_path(state, bench->directory, "state");
    covey_cluster_options cluster = {.key_file = bench->key_file,
                                     .bind = "127.0.0.1:0",
                                     .seeds = bench->seeds,
                                     .state_dir = state};
    if (bench->options->join) {
        cluster.key_file = bench->options->key_file;
        cluster.bind = bench->options->bind;
        cluster.seeds = bench->options->join;
        cluster.duty = COVEY_DUTY_NEVER_WITNESS; /* the far node must outlive its visitors */
    }
    open_system(bench, &cluster);
    while (!is_settled(bench))
        bench_sleep(bench, POLL_MS);
}

static void found_cluster(struct bench *bench)
{
    char key[COVEY_KEY_TEXT_SIZE];
    covey_keygen(key);
    join_path(bench->key_file, bench->directory, "key");
    write_file(bench->key_file, key);

    const struct scene *scene = bench->scene;
    const uint32_t served = scene->nodes ? scene->nodes - 1 : 0;
    size_t length = 0;
    for (uint32_t i = 0; i < served + scene->programs; i++) {
        const struct child *child = new_child(bench);
        if (i < SEATS_MAX)
            length += (size_t)snprintf(bench->seeds + length, sizeof bench->seeds - length, "%s%s",
                                       i ? "," : "", child->address);
    }
    for (uint32_t i = 0; i < bench->child_count; i++)
        (i < served ? start_served_node : start_covey_node)(bench, &bench->children[i]);
    for (uint32_t i = 0; i < served; i++)
        wait_until_serving(bench, &bench->children[i]);
}

static void form_cluster(struct bench *bench)
{
    const struct scene *scene = bench->scene;
    bench_start_clock(bench);
    if (!bench->options->join)
        found_cluster(bench);
    if (scene->pinning == TWO_CORES)
        pin_to_core(0);
    if (scene->nodes > 0)
        join_cluster(bench);
    scene_check_programs(bench);
    bench->forming_s = bench_seconds(bench);
}

static void hold_names(struct bench *bench)
{
    struct group held = group_start(bench, IDLER, bench->scene->names, PLACE_HERE);
    group_abandon(&held);
    for (uint32_t i = 0; i + 1 < bench->scene->nodes; i++) {
        struct group sink = group_start(bench, SINK, 1, (int)i);
        scene_wait_for_names(bench, sink.refs[0], bench->scene->names);
        group_stop(&sink);
    }
}

void scene_open(struct bench *bench, const struct scene *scene, const struct options *options,
                const char *directory)
{
    bench->scene = scene;
    bench->options = options;
    bench->directory = directory;
    bench->name_prefix = randombytes_random();
    setenv("TMPDIR", directory, 1);
    if (scene->pinning != UNPINNED)
        pin_to_core(scene->pinning == TWO_CORES && !options->join ? 1 : 0);

    must_uv(uv_loop_init(&bench->node.loop));
    bench->node.loop.data = bench;
    must_uv(uv_timer_init(&bench->node.loop, &bench->deadline));
    must_uv(uv_timer_init(&bench->node.loop, &bench->pause));

    if (scene->nodes + scene->programs == 0)
        open_system(bench, NULL);
    else
        form_cluster(bench);
    if (scene->names > 0)
        hold_names(bench);
}

struct child *scene_add_node(struct bench *bench)
{
    struct child *child = new_child(bench);
    start_served_node(bench, child);
    wait_until_serving(bench, child);
    while (!is_settled(bench))
        bench_sleep(bench, 1);
    return child;
}

void scene_remove_node(struct bench *bench)
{
    const struct child *child = &bench->children[--bench->child_count];
    kill(child->pid, SIGTERM);
    bench_wait_readable(bench, child->output);
    close(child->output);
    int status = 0;
    if (waitpid(child->pid, &status, 0) != child->pid || status != 0)
        errx(EXIT_FAILURE, "the node at %s did not leave cleanly", child->address);
}

struct child *scene_find_child(struct bench *bench, const char *address)
{
    for (uint32_t i = 0; i < bench->child_count; i++)
        if (strcmp(bench->children[i].address, address) == 0)
            return &bench->children[i];
    errx(EXIT_FAILURE, "no other process has the address \"%s\"", address);
}

void scene_wait_for_names(struct bench *bench, covey_ref sink, uint64_t count)
{
    for (;;) {
        uint64_t names = 0;
        ask_for(bench, sink, TAG_NAMES, &names, sizeof names);
        if (names >= count)
            return;
        bench_sleep(bench, 1);
    }
}
