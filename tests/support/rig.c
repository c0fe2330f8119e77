#include "tests/support/rig.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TICK_MS = 5
};

/* ---- Time ---- */

uint64_t rig_now_ms(void)
{
    return uv_hrtime() / 1000000;
}

static void stop_waiting(uv_timer_t *tick)
{
    uv_stop(tick->loop);
}

void rig_step(struct rig *rig)
{
    uv_run(&rig->loop, UV_RUN_ONCE);
    for (size_t i = 0; i < rig->count; i++) {
        const struct rig_node *node = &rig->nodes[i];
        if (node->system != NULL && node->options.loop == NULL && !node->frozen)
            covey_poll(node->system);
    }
}

void rig_step_before(struct rig *rig, uint64_t deadline_ms, const char *awaited, const char *file,
                     int line)
{
    if (rig_now_ms() > deadline_ms)
        cr_assert_fail("%s:%d: gave up waiting for %s", file, line, awaited);
    rig_step(rig);
}

void rig_run_for(struct rig *rig, uint32_t duration_ms)
{
    for (uint64_t end = rig_now_ms() + duration_ms; rig_now_ms() < end;)
        rig_step(rig);
}

/* ---- Logs and events ---- */

static void write_log(void *context, covey_log_level level, const char *line)
{
    (void)level;
    const struct rig_node *node = context;
    fprintf(stderr, "%.3f node %td: %s\n", (double)rig_now_ms() / 1000, node - node->rig->nodes,
            line);
}

static void record_event(covey_system *system, const covey_event *event, void *context)
{
    (void)system;
    struct rig_node *node = context;
    size_t count = node->event_count++;
    if ((count & (count - 1)) == 0) {
        struct rig_event *grown = realloc(node->events, (2 * count + 1) * sizeof *grown);
        if (grown == NULL)
            abort();
        node->events = grown;
    }
    struct rig_event *copy = &node->events[count];
    *copy = (struct rig_event){
        .kind = event->kind, .reason = event->reason, .ref = event->ref, .token = event->token};
    snprintf(copy->node, sizeof copy->node, "%s", event->node);
    snprintf(copy->name, sizeof copy->name, "%s", event->name);

    if (node->options.logger.write == write_log) {
        char line[1024];
        snprintf(line, sizeof line, "event %s %s %s %s", covey_event_name(event->kind), event->name,
                 event->node, event->message);
        write_log(node, COVEY_LOG_DEBUG, line);
    }
}

size_t rig_count_events(const struct rig_node *node, covey_event_kind kind, const char *subject)
{
    size_t count = 0;
    for (size_t i = 0; i < node->event_count; i++) {
        const struct rig_event *event = &node->events[i];
        count += event->kind == kind && (subject == NULL || strcmp(event->name, subject) == 0 ||
                                         strcmp(event->node, subject) == 0);
    }
    return count;
}

/* ---- One node ---- */

struct rig_node *rig_add(struct rig *rig)
{
    cr_assert(rig->count < RIG_NODES_MAX);
    struct rig_node *node = &rig->nodes[rig->count];
    *node = (struct rig_node){
        .rig = rig,
        .address = "127.0.0.1:0",
        .options = {.loop = &rig->loop,
                    .cluster = &node->cluster,
                    .allocator = counting_heap_allocator(&node->heap)},
        .cluster = {.keys = rig->key, .bind = node->address, .state_dir = node->state_dir},
        .classes = rig->classes,
        .class_count = rig->class_count,
    };
    if (getenv("COVEY_TEST_LOG") != NULL)
        node->options.logger = (covey_logger){.write = write_log, .context = node};
    char state_dir[RIG_PATH_SIZE];
    snprintf(state_dir, sizeof state_dir, "%s/%zu", rig->directory, rig->count++);
    memcpy(node->state_dir, state_dir, sizeof state_dir);
    return node;
}

static bool is_member(const struct rig_node *node)
{
    return node->system != NULL && node->options.cluster != NULL && !node->frozen;
}

static void create_system(struct rig_node *node)
{
    char seeds[RIG_NODES_MAX * COVEY_ADDRESS_TEXT_SIZE];
    size_t size = 0;
    for (size_t i = 0; i < node->rig->count; i++)
        if (is_member(&node->rig->nodes[i]))
            size += (size_t)snprintf(seeds + size, sizeof seeds - size, "%s%s", size > 0 ? "," : "",
                                     node->rig->nodes[i].address);

    covey_options options = node->options;
    covey_cluster_options cluster = node->cluster;
    if (cluster.seeds == NULL && size > 0)
        cluster.seeds = seeds;
    if (options.cluster != NULL)
        options.cluster = &cluster;

    char error[COVEY_ERROR_TEXT_SIZE] = "";
    covey_status status = covey_create(&options, &node->system, error);
    cr_assert(status == COVEY_OK, "%s: %s", covey_status_name(status), error);
}

void rig_start(struct rig_node *node)
{
    cr_assert(node->system == NULL);
    create_system(node);
    node->event_count = 0;
    cr_assert(covey_subscribe(node->system, record_event, node) == COVEY_OK);
    for (size_t i = 0; i < node->class_count; i++) {
        covey_class actor_class = node->classes[i];
        if (actor_class.context == NULL)
            actor_class.context = node;
        covey_status status = covey_register(node->system, &actor_class);
        cr_assert(status == COVEY_OK, "%s", covey_last_error(node->system));
    }
    if (node->options.cluster != NULL) {
        covey_health health = rig_health(node);
        memcpy(node->address, health.address, sizeof node->address);
    }
}

void rig_crash(struct rig_node *node)
{
    covey_destroy(node->system);
    node->system = NULL;
    /* Its last block goes once the port and the state directory are free for a restart. */
    RIG_UNTIL(node->rig, node->heap.live_bytes == 0);
}

static void note_done(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    (void)result;
    *(bool *)context = true;
}

void rig_leave(struct rig_node *node)
{
    bool has_left = false;
    cr_assert(covey_shutdown(node->system, note_done, &has_left) == COVEY_OK);
    RIG_UNTIL(node->rig, has_left);
    rig_crash(node);
}

covey_health rig_health(const struct rig_node *node)
{
    covey_health health;
    if (covey_get_health(node->system, &health) != COVEY_OK)
        cr_assert_fail("%s", covey_last_error(node->system));
    return health;
}

struct rig_node *rig_node_at(struct rig *rig, const char *address)
{
    for (size_t i = 0; i < rig->count; i++)
        if (strcmp(rig->nodes[i].address, address) == 0)
            return &rig->nodes[i];
    return NULL;
}

/* ---- The whole cluster ---- */

struct view {
    struct rig *rig;
    size_t ready;
    size_t unsettled;
};

static void judge_member(const covey_member_info *member, void *context)
{
    struct view *view = context;
    const struct rig_node *node = rig_node_at(view->rig, member->address);
    if (node == NULL || !is_member(node)) {
        view->unsettled += member->state != COVEY_MEMBER_DEAD && member->state != COVEY_MEMBER_LEFT;
        return;
    }
    bool deserves_seat = node->cluster.duty != COVEY_DUTY_NEVER_WITNESS && !node->cluster.diskless;
    view->ready += member->state == COVEY_MEMBER_READY;
    view->unsettled += deserves_seat && !member->witness;
}

static bool is_settled(struct rig *rig)
{
    size_t members = 0;
    for (size_t i = 0; i < rig->count; i++)
        members += is_member(&rig->nodes[i]);

    char coordinator[COVEY_ADDRESS_TEXT_SIZE] = "";
    for (size_t i = 0; i < rig->count; i++) {
        if (!is_member(&rig->nodes[i]))
            continue;
        covey_health health = rig_health(&rig->nodes[i]);
        if (coordinator[0] == '\0')
            memcpy(coordinator, health.coordinator, sizeof coordinator);
        struct view view = {.rig = rig};
        if (!health.ready || !health.quorum || strcmp(coordinator, health.coordinator) != 0 ||
            covey_each_member(rig->nodes[i].system, judge_member, &view) != COVEY_OK ||
            view.ready != members || view.unsettled > 0)
            return false;
    }
    return true;
}

void rig_settle(struct rig *rig)
{
    RIG_UNTIL(rig, is_settled(rig));
}

void rig_form(struct rig *rig, size_t count)
{
    while (rig->count < count)
        rig_add(rig);
    for (size_t i = 0; i < count; i++) {
        struct rig_node *node = &rig->nodes[i];
        if (node->heap.requests > 0)
            continue;
        rig_start(node);
        RIG_UNTIL(rig, !is_member(node) || rig_health(node).ready);
    }
    rig_settle(rig);
}

void rig_open(struct rig *rig, const covey_class *classes, size_t class_count)
{
    *rig = (struct rig){.classes = classes, .class_count = class_count};
    covey_keygen(rig->key);

    char temporary[sizeof rig->directory - sizeof "/covey-test-XXXXXX"];
    size_t size = sizeof temporary;
    cr_assert(uv_os_tmpdir(temporary, &size) == 0);
    snprintf(rig->directory, sizeof rig->directory, "%s/covey-test-XXXXXX", temporary);
    cr_assert(mkdtemp(rig->directory) != NULL);

    cr_assert(uv_loop_init(&rig->loop) == 0);
    uv_timer_init(&rig->loop, &rig->tick);
    uv_timer_start(&rig->tick, stop_waiting, TICK_MS, TICK_MS);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

void rig_close(struct rig *rig)
{
    for (size_t i = 0; i < rig->count; i++)
        if (rig->nodes[i].system != NULL)
            rig_crash(&rig->nodes[i]);
    for (size_t i = 0; i < rig->count; i++)
        free(rig->nodes[i].events);

    uv_close((uv_handle_t *)&rig->tick, NULL);
    uv_run(&rig->loop, UV_RUN_DEFAULT);
    cr_assert(uv_loop_close(&rig->loop) == 0, "a handle was left open on the host's loop");
    cr_assert(nftw(rig->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}
