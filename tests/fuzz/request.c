/* A line on the control socket. */
#include "cmd/node/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct request request;
    struct fault fault = {0};
    if (!request_parse((const char *)data, size, &request, &fault)) {
        fuzz_require(fault.code[0] != '\0' && fault.message[0] != '\0', "a refusal has a cause");
        return 0;
    }
    const bool is_named = request.verb >= VERB_SPAWN && request.verb <= VERB_STOP;
    fuzz_require(request.verb < VERB_COUNT && (!is_named || request.name != NULL) &&
                     (request.verb != VERB_SPAWN || request.class_name != NULL) &&
                     (request.verb != VERB_DOWN || request.address != NULL) &&
                     request.timeout_ms <= REQUEST_TIMEOUT_MAX_MS,
                 "a request has what its verb needs");
    free(fuzz_copy(request.text.data, request.text.size));
    request_free(&request);
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char *const verbs[] = {"status",  "members", "actors",     "metrics", "events",
                                        "history", "spawn",   "tell",       "ask",     "stop",
                                        "leave",   "down",    "reload-keys"};
    static const char *const fields[] = {
        "", ",\"name\":\"door\",\"text\":\"open \\u00e9\",\"timeout-ms\":100",
        ",\"name\":\"door\",\"class\":\"echo\",\"on\":\"least-load\",\"role\":\"gpu\"",
        ",\"address\":\"10.0.0.1:7946\",\"singleton\":true,\"no-relocate\":false,\"recent\":true"};
    for (size_t verb = 0; verb < COUNT_OF(verbs); verb++) {
        for (size_t i = 0; i < COUNT_OF(fields); i++) {
            char line[256];
            (void)snprintf(line, sizeof line, "{\"verb\":\"%s\"%s}", verbs[verb], fields[i]);
            fuzz_add_seed(line, strlen(line));
        }
    }
}
