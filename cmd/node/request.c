#include "cmd/node/request.h"

#include <string.h>

#include "cmd/common/text.h"

static const struct shape {
    const char *verb;
    const char *required[2];
    const char *allowed;
} shapes[VERB_COUNT] = {
    [VERB_STATUS] = {"status", {NULL}, "verb"},
    [VERB_MEMBERS] = {"members", {NULL}, "verb"},
    [VERB_ACTORS] = {"actors", {NULL}, "verb|singleton"},
    [VERB_METRICS] = {"metrics", {NULL}, "verb"},
    [VERB_EVENTS] = {"events", {NULL}, "verb|recent"},
    [VERB_HISTORY] = {"history", {NULL}, "verb"},
    [VERB_SPAWN] = {"spawn",
                    {"name", "class"},
                    "verb|name|class|text|on|role|singleton|no-relocate|timeout-ms"},
    [VERB_TELL] = {"tell", {"name", "text"}, "verb|name|text"},
    [VERB_ASK] = {"ask", {"name", "text"}, "verb|name|text|timeout-ms"},
    [VERB_STOP] = {"stop", {"name"}, "verb|name"},
    [VERB_LEAVE] = {"leave", {NULL}, "verb"},
    [VERB_DOWN] = {"down", {"address"}, "verb|address"},
    [VERB_RELOAD_KEYS] = {"reload-keys", {NULL}, "verb"},
};

static bool read_verb(struct request *request, struct fault *fault)
{
    const char *verb = text_at(request->document, "verb");
    for (request->verb = 0; request->verb < VERB_COUNT; request->verb++)
        if (strcmp(verb, shapes[request->verb].verb) == 0)
            return true;
    return fault_set(fault, COVEY_INVALID_ARGUMENT, "unknown verb '%.100s'", verb);
}

static bool check_shape(const struct request *request, struct fault *fault)
{
    const struct shape *shape = &shapes[request->verb];
    for (size_t i = 0; i < COUNT_OF(shape->required); i++)
        if (shape->required[i] && !json_object_get(request->document, shape->required[i]))
            return fault_set(fault, COVEY_INVALID_ARGUMENT, "%s needs '%s'", shape->verb,
                             shape->required[i]);
    for (void *field = json_object_iter(request->document); field;
         field = json_object_iter_next(request->document, field))
        if (text_to_choice(json_object_iter_key(field), shape->allowed, NULL) < 0)
            return fault_set(fault, COVEY_INVALID_ARGUMENT, "%s takes no '%.100s'", shape->verb,
                             json_object_iter_key(field));
    return true;
}

static bool read_placement(struct request *request, const char *on, struct fault *fault)
{
    if (request->singleton && (on || request->no_relocate))
        return fault_set(fault, COVEY_INVALID_ARGUMENT,
                         "a singleton runs on the oldest member and always relocates, so it takes "
                         "neither --on nor --no-relocate");
    request->strategy = request->role ? COVEY_ROUND_ROBIN : COVEY_LOCAL;
    if (!on)
        return true;
    const int strategy = text_to_choice(on, STRATEGY_CHOICES, fault);
    if (strategy < 0)
        return fault_within(fault, "--on");
    request->strategy = (covey_strategy)strategy;
    return true;
}

static bool read_fields(struct request *request, struct fault *fault)
{
    const char *verb = NULL;
    const char *on = NULL;
    const char *text = "";
    json_int_t timeout_ms = REQUEST_TIMEOUT_MS;
    int singleton = 0;
    int no_relocate = 0;
    int recent = 0;
    json_error_t error;
    if (json_unpack_ex(request->document, &error, JSON_STRICT,
                       "{ss s?s s?s s?s s?s s?s s?s s?I s?b s?b s?b}", "verb", &verb, "name",
                       &request->name, "class", &request->class_name, "role", &request->role,
                       "address", &request->address, "on", &on, "text", &text, "timeout-ms",
                       &timeout_ms, "singleton", &singleton, "no-relocate", &no_relocate, "recent",
                       &recent) != 0)
        return fault_set(fault, COVEY_INVALID_ARGUMENT, "bad request: %s", error.text);
    if (timeout_ms < 1 || timeout_ms > REQUEST_TIMEOUT_MAX_MS)
        return fault_set(fault, COVEY_INVALID_ARGUMENT, "the timeout must be from 1 to %d ms",
                         REQUEST_TIMEOUT_MAX_MS);
    request->text = (covey_payload){.data = text, .size = strlen(text)};
    request->timeout_ms = (uint32_t)timeout_ms;
    request->singleton = singleton;
    request->no_relocate = no_relocate;
    request->recent = recent;
    return read_placement(request, on, fault);
}

bool request_parse(const char *line, size_t size, struct request *request, struct fault *fault)
{
    *request = (struct request){0};
    if (size > REQUEST_BYTES_MAX)
        return fault_set(fault, COVEY_TOO_LARGE, "a request is at most %d bytes",
                         REQUEST_BYTES_MAX);
    json_error_t error;
    request->document = json_loadb(line, size, JSON_REJECT_DUPLICATES, &error);
    if (!request->document)
        return fault_set(fault, COVEY_INVALID_ARGUMENT, "the request is not JSON: %s", error.text);
    if (read_verb(request, fault) && check_shape(request, fault) && read_fields(request, fault))
        return true;
    request_free(request);
    return false;
}

void request_free(struct request *request)
{
    json_decref(request->document);
    *request = (struct request){0};
}
