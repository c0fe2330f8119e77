#include "cmd/verbs/verbs.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/common/client.h"
#include "cmd/common/text.h"
#include "cmd/node/request.h"
#include "cmd/verbs/show.h"

static const struct flag json_flag = {"json", NULL, "print JSON"};

/* These go into the request under their own names. */
static const struct flag on_flag = {"on", STRATEGY_CHOICES,
                                    "where to run it (local; round-robin with --role)"};
static const struct flag role_flag = {"role", "ROLE", "only on a member that has this role"};
static const struct flag singleton_flag = {"singleton", NULL,
                                           "keep one instance running, on the oldest member"};
static const struct flag no_relocate_flag = {"no-relocate", NULL, "let it die with its node"};
static const struct flag timeout_flag = {"timeout-ms", "N", "how long to wait (5000)"};
static const struct flag only_singletons_flag = {"singleton", NULL, "list only the singletons"};
static const struct flag recent_flag = {"recent", NULL, "begin with the latest cluster events"};

enum manner {
    ONE_ANSWER,
    SLOW_ANSWER, /* takes leases, whatever their length */
    LAST_ANSWER, /* and then the node exits */
    LIST,
    ENDLESS
};

static const struct command {
    const char *name;
    const char *summary;
    const char *operands;
    const char *fields[OPERANDS_MAX]; /* of the request, for the operands */
    const struct flag *flags[6];
    void (*show)(const json_t *value); /* the result, or an item of a stream */
    enum manner manner;
} commands[] = {
    {"status", "say whether the node is well, and what to do if not", .show = show_status},
    {"members", "list the members, oldest first", .show = show_members},
    {"actors", "list the named actors", .flags = {&only_singletons_flag}, show_actor, LIST},
    {"events", "follow the node's events until interrupted", .flags = {&recent_flag}, show_event,
     ENDLESS},
    {"metrics", "print the node's counters for Prometheus", .show = show_metrics},
    {"spawn",
     "start a named actor",
     "NAME CLASS [ARG]",
     {"name", "class", "text"},
     {&on_flag, &role_flag, &singleton_flag, &no_relocate_flag, &timeout_flag},
     .show = show_spawned},
    {"tell", "send an actor a message", "NAME TEXT", .fields = {"name", "text"}},
    {"ask",
     "send an actor a message and print its reply",
     "NAME TEXT",
     {"name", "text"},
     {&timeout_flag},
     .show = show_reply},
    {"stop", "stop an actor and free its name", "NAME", .fields = {"name"}},
    {"leave", "hand the node's actors over, and wait until it has exited", .manner = LAST_ANSWER},
    {"down",
     "vacate the seat of a witness that will never return",
     "ADDRESS",
     {"address"},
     .manner = SLOW_ANSWER},
    {"reload-keys", "have the node read its key file again", .manner = ONE_ANSWER},
};

struct call {
    const struct command *command;
    json_t *request;
    const char *control;
    bool json;
    uint32_t timeout_ms;
};

static bool set_field(struct call *call, const char *field, json_t *value, struct fault *fault)
{
    return json_object_set_new(call->request, field, value) == 0 || fault_no_memory(fault);
}

/* A name that is not UTF-8 goes on escaped, for the node to refuse like any other bad name. */
static bool set_operand(struct call *call, const char *field, const char *value,
                        struct fault *fault)
{
    if (strcmp(field, "text") != 0)
        return set_field(call, field, string_to_json(value), fault);
    json_t *text = json_string(value);
    return text ? set_field(call, field, text, fault)
                : fault_set(fault, COVEY_INVALID_ARGUMENT, "the text is not UTF-8");
}

static bool take_flag(void *context, const struct flag *flag, const char *value,
                      struct fault *fault)
{
    struct call *call = context;
    if (flag == &control_flag)
        call->control = value;
    else if (flag == &json_flag)
        call->json = true;
    else if (flag == &timeout_flag)
        return text_to_number(value, 1, REQUEST_TIMEOUT_MAX_MS, &call->timeout_ms, fault) &&
               set_field(call, flag->name, json_integer(call->timeout_ms), fault);
    else
        return set_field(call, flag->name, value ? string_to_json(value) : json_true(), fault);
    return true;
}

/* The node's own parser decides what is wrong usage, before any node is needed. */
static bool check_request(const json_t *request, struct fault *fault)
{
    char *line = json_dumps(request, JSON_COMPACT);
    struct request parsed;
    const bool valid =
        line ? request_parse(line, strlen(line), &parsed, fault) : fault_no_memory(fault);
    if (line && valid)
        request_free(&parsed);
    free(line);
    return valid;
}

static int read_arguments(struct call *call, int argc, char **argv)
{
    const struct command *command = call->command;
    char title[32];
    char about[128];
    snprintf(title, sizeof title, "covey %s", command->name);
    snprintf(about, sizeof about, "%c%s.", command->summary[0] - 'a' + 'A', command->summary + 1);
    struct usage usage = {title, command->operands, about, .flags = {&control_flag, &json_flag}};
    memcpy(&usage.flags[2], command->flags, sizeof command->flags);
    while (usage.most_operands < OPERANDS_MAX && command->fields[usage.most_operands])
        usage.most_operands++;
    usage.least_operands =
        usage.most_operands - (command->operands && strchr(command->operands, '['));

    const char *operands[OPERANDS_MAX] = {NULL};
    const int status = flags_parse(&usage, argc, argv, take_flag, call, operands);
    if (status != FLAGS_PARSED)
        return status;
    struct fault fault;
    for (size_t i = 0; i < usage.most_operands && operands[i]; i++)
        if (!set_operand(call, command->fields[i], operands[i], &fault))
            return flags_refuse(&usage, &fault);
    return check_request(call->request, &fault) ? FLAGS_PARSED : flags_refuse(&usage, &fault);
}

static void print_json(const char *before, const json_t *value, const char *after)
{
    fputs(before, stdout);
    json_dumpf(value, stdout, JSON_ENSURE_ASCII);
    fputs(after, stdout);
}

static void print_item(const struct call *call, const json_t *item, bool first)
{
    if (call->json && call->command->manner == LIST) {
        print_json(first ? "[" : ",\n ", item, "");
    } else if (call->json) {
        print_json("", item, "\n");
    } else {
        if (first && call->command->manner == LIST)
            show_actors_heading();
        call->command->show(item);
    }
}

/* Items are printed as they come, so that a list of any length takes little memory. */
static bool print_stream(const struct call *call, struct client *client, struct fault *fault)
{
    size_t count = 0;
    json_t *line;
    while ((line = client_next_line(client, fault)) && !json_object_get(line, "result")) {
        const json_t *items = json_object_get(line, "items");
        for (size_t i = 0; i < json_array_size(items); i++)
            print_item(call, json_array_get(items, i), count++ == 0);
        json_decref(line);
        if (fflush(stdout) != 0)
            return fault_from_errno(fault, "cannot write the output");
    }
    if (line && call->json)
        puts(count > 0 ? "]" : "[]");
    else if (line && count == 0)
        puts("No actors.");
    else if (call->json && count > 0 && call->command->manner == LIST)
        putchar('\n'); /* The array stays open: a part must not parse as the whole. */
    json_decref(line);
    return line != NULL;
}

static bool print_result(const struct call *call, struct client *client, struct fault *fault)
{
    json_t *result = client_result(client, fault);
    if (!result)
        return false;
    if (call->command->manner == LAST_ANSWER)
        poll(&(struct pollfd){.fd = client->fd, .events = POLLIN}, 1, CLIENT_PATIENCE_MS);
    if (call->json)
        print_json("", result, "\n");
    else if (call->command->show)
        call->command->show(result);
    json_decref(result);
    return true;
}

/* First makes sure that the node answers at all, where the wait that follows has no bound. */
static bool set_patience(const struct call *call, struct client *client, struct fault *fault)
{
    client->patience_ms += (int)call->timeout_ms;
    if (call->command->manner == ONE_ANSWER || call->command->manner == LIST)
        return true;
    json_t *status = client_get(client, "status", fault);
    json_decref(status);
    client->patience_ms = -1;
    return status != NULL;
}

static int perform(const struct call *call)
{
    struct client client;
    struct fault fault;
    const bool streams = call->command->manner == LIST || call->command->manner == ENDLESS;
    const bool done = client_open(&client, call->control, &fault) &&
                      set_patience(call, &client, &fault) &&
                      client_send(&client, json_incref(call->request), &fault) &&
                      (streams ? print_stream : print_result)(call, &client, &fault);
    client_close(&client);
    if (done)
        return EXIT_SUCCESS;
    if (!call->json) {
        const struct fault cause = fault;
        fault_within(&fault, "%s", cause.code);
        return fault_report(&fault, EXIT_FAILURE);
    }
    json_t *error =
        json_pack("{ss so}", "error", fault.code, "message", string_to_json(fault.message));
    print_json("", error, "\n");
    json_decref(error);
    return EXIT_FAILURE;
}

void verbs_list(void)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-13s%s\n", commands[i].name, commands[i].summary);
}

bool verbs_run(int argc, char **argv, int *exit_status)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(argv[0], commands[i].name) != 0)
            continue;
        struct call call = {.command = &commands[i], .request = json_pack("{ss}", "verb", argv[0])};
        *exit_status = read_arguments(&call, argc, argv);
        if (*exit_status == FLAGS_PARSED)
            *exit_status = perform(&call);
        json_decref(call.request);
        return true;
    }
    return false;
}
