#include "cmd/run/run.h"

#include <stdlib.h>
#include <string.h>

#include "cmd/run/keeper.h"

enum {
    CHECK_MS = 500
};

struct runner {
    struct keeper keeper;
    char role[COVEY_ROLE_MAX + 1];
    uv_timer_t check;
    uv_idle_t search;
    uint64_t cursor;
    bool spawning;
    bool established;
};

/* Only nodes that run this name have its role, so only they are given the singleton. */
static void derive_role(const char *name, char role[COVEY_ROLE_MAX + 1])
{
    if (snprintf(role, COVEY_ROLE_MAX + 1, "run.%s", name) <= COVEY_ROLE_MAX)
        return;
    uint8_t digest[COVEY_REF_PACKED_SIZE];
    covey_ref_pack(covey_named(name), digest);
    char *hex = role + COVEY_ROLE_MAX - 2 * sizeof digest;
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(hex + 2 * i, 3, "%02x", digest[i]);
}

static void give_up(struct runner *runner)
{
    struct node *node = runner->keeper.node;
    log_format(&node->log, COVEY_LOG_ERROR,
               "%s: an actor has this name; stop it, or choose another", runner->keeper.name);
    node->exit_status = EXIT_FAILURE;
    node_leave(node);
}

static void check_class(const covey_actor_info *actor, void *context)
{
    struct runner *runner = context;
    if (strcmp(actor->name, runner->keeper.name) == 0 &&
        strcmp(actor->class_name, KEEPER_CLASS) != 0)
        give_up(runner);
}

/* A singleton's first props win, so a spawn also succeeds if the name is one of another class. */
static void on_search(uv_idle_t *search)
{
    struct runner *runner = search->data;
    const struct node *node = runner->keeper.node;
    if (node->leaving ||
        covey_each_actor(node->system, &runner->cursor, check_class, runner) != COVEY_OK ||
        runner->cursor == 0)
        uv_idle_stop(search);
}

static void on_spawned(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    struct runner *runner = context;
    struct log *log = &runner->keeper.node->log;
    runner->spawning = false;
    runner->established = result->status == COVEY_OK;
    if (runner->established) {
        log_format(log, COVEY_LOG_INFO, "%s: held by %s", runner->keeper.name,
                   result->node[0] != '\0' ? result->node : "nobody for the moment");
        runner->cursor = 0;
        uv_idle_start(&runner->search, on_search);
    } else if (result->status == COVEY_ALREADY_EXISTS) {
        give_up(runner);
    } else {
        log_format(log, COVEY_LOG_DEBUG, "%s: %s", runner->keeper.name, result->message);
    }
}

/* The name can also vanish later: by `covey stop`, or with every copy of the registry. */
static void on_check(uv_timer_t *check)
{
    struct runner *runner = check->data;
    const struct node *node = runner->keeper.node;
    covey_ref ref;
    if (node->leaving || runner->spawning ||
        (runner->established &&
         covey_actor_of(node->system, runner->keeper.name, &ref) != COVEY_NOT_FOUND))
        return;
    const covey_props props = {.class_name = KEEPER_CLASS, .role = runner->role};
    runner->spawning = covey_spawn_singleton(node->system, runner->keeper.name, &props, on_spawned,
                                             runner) == COVEY_OK;
}

static bool extend(struct node *node, void *context, struct fault *fault)
{
    struct runner *runner = context;
    if (!keeper_register(&runner->keeper, node, fault))
        return false;
    uv_timer_init(&node->loop, &runner->check);
    uv_idle_init(&node->loop, &runner->search);
    runner->check.data = runner;
    runner->search.data = runner;
    uv_timer_start(&runner->check, on_check, 0, CHECK_MS);
    uv_unref((uv_handle_t *)&runner->check);
    return true;
}

static bool check_arguments(const char *name, char **command, struct fault *fault)
{
    if (!command[0])
        return fault_set(fault, COVEY_INVALID_ARGUMENT, "the command to run must follow '--'");
    return text_check_name(name, fault) && command_check(command[0], fault);
}

/* `dashes` points at the "--" in argv, with NAME or an option somewhere before it. */
static int run(struct settings *settings, const char *name, char **dashes)
{
    struct runner runner = {
        .keeper = {.name = name,
                   .watchdog_argv = dashes - 1,
                   .stop_timeout_ms = settings->number[SETTING_STOP_TIMEOUT_MS]}};
    dashes[-1] = "covey";
    dashes[0] = WATCHDOG_VERB;
    derive_role(name, runner.role);
    struct fault fault;
    if (!settings_put(settings, SETTING_ROLE, settings->source[SETTING_ROLE], runner.role, &fault))
        return fault_report(&fault, EXIT_FAILURE);
    return node_run(settings, extend, &runner);
}

int run_main(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "covey run",
        .operands = "NAME [OPTION...] -- COMMAND [ARGUMENT...]",
        .about = "Run a node, and keep COMMAND running on exactly one of the nodes that were\n"
                 "started with this NAME. The command gets the fencing token in COVEY_TOKEN.",
        .least_operands = 1,
        .most_operands = 1};
    int own = 0;
    while (own < argc && strcmp(argv[own], "--") != 0)
        own++;
    struct settings settings;
    const char *operands[OPERANDS_MAX];
    struct fault fault;
    int status = settings_read(&settings, &usage, SETTING_COUNT, own, argv, operands);
    if (status == FLAGS_PARSED)
        status = check_arguments(operands[0], argv + own + (own < argc), &fault)
                     ? run(&settings, operands[0], argv + own)
                     : flags_refuse(&usage, &fault);
    settings_free(&settings);
    return status;
}
