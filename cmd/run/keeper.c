#include "cmd/run/keeper.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/common/clock.h"

enum {
    TRIES_PER_NODE = 3,
    FIRST_BACKOFF_MS = 100,
    BACKOFF_DOUBLINGS = 6,
    STEADY_RUN_MS = 10000, /* a run this long forgives earlier failures */
    TICKS_PER_LEASE = 20
};

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* So many hundredths of a lease before `end_ns`. */
static uint64_t before(const struct keeper *keeper, uint64_t end_ns, unsigned percent)
{
    const uint64_t margin_ns = keeper->lease_ns * percent / 100;
    return end_ns > margin_ns ? end_ns - margin_ns : 1;
}

/* The library stops the singleton 20 % of a lease before its end. An order can be one tick, 5 %,
 * out of date, so a watchdog that acts from 15 % on never pre-empts a healthy node. */
static struct watchdog_order current_order(const struct keeper *keeper)
{
    const uint64_t latest_ns = (uint64_t)INT32_MAX * NS_PER_S; /* fits any time_t */
    const uint64_t end_ns = earlier(covey_lease_end_ns(keeper->self), latest_ns);
    struct watchdog_order order = {.term_ns = before(keeper, end_ns, 15),
                                   .kill_ns = before(keeper, end_ns, 10),
                                   .backstop_ns = before(keeper, end_ns, 3)};
    if (keeper->stop_by_ns != 0) {
        order.term_ns = 1;
        order.kill_ns = earlier(order.kill_ns, keeper->stop_by_ns);
    }
    return order;
}

static void let_go(struct keeper *keeper)
{
    uv_timer_stop(&keeper->tick);
    keeper->self = NULL;
}

static void back_off(struct keeper *keeper, const char *cause)
{
    const uint64_t now_ns = clock_ns(CLOCK_BOOTTIME);
    if (now_ns - keeper->started_ns >= STEADY_RUN_MS * NS_PER_MS)
        keeper->failures = 0;
    const unsigned delay_ms = (unsigned)FIRST_BACKOFF_MS
                              << earlier(keeper->failures, BACKOFF_DOUBLINGS);
    keeper->next_start_ns = now_ns + delay_ms * NS_PER_MS;
    struct log *log = &keeper->node->log;
    if (++keeper->failures % TRIES_PER_NODE == 0 && covey_release(keeper->self) == COVEY_OK)
        log_format(log, COVEY_LOG_WARNING, "%s: %s; offering it to another member", keeper->name,
                   cause);
    else
        log_format(log, COVEY_LOG_WARNING, "%s: %s; starting it again in %u ms", keeper->name,
                   cause, delay_ms);
}

static void on_command_ended(void *context, int status)
{
    struct keeper *keeper = context;
    keeper->run = NULL;
    if (keeper->stop_by_ns == 0) {
        char cause[64];
        snprintf(cause, sizeof cause, "the command ended with status %d", status);
        back_off(keeper, cause);
        return;
    }
    log_format(&keeper->node->log, COVEY_LOG_INFO, "%s: the command has stopped", keeper->name);
    covey_actor *self = keeper->self;
    let_go(keeper);
    if (keeper->node->system)
        covey_finish(self, COVEY_OK);
}

/* A copy of the environment's pointers, with `token` in place of any COVEY_TOKEN. */
static char **environment_with(char *token)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **variables = calloc(count + 2, sizeof *variables);
    if (!variables)
        return NULL;
    char **next = variables;
    *next++ = token;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], token, strcspn(token, "=") + 1) != 0)
            *next++ = environ[i];
    return variables;
}

static void start_command(struct keeper *keeper, const struct watchdog_order *order)
{
    char token[40];
    snprintf(token, sizeof token, "COVEY_TOKEN=%" PRIu64, covey_token(keeper->self));
    char **environment = environment_with(token);
    struct fault fault;
    keeper->started_ns = clock_ns(CLOCK_BOOTTIME);
    if (environment)
        keeper->run = command_start(&keeper->node->loop, keeper->watchdog_argv, environment, order,
                                    on_command_ended, keeper, &fault);
    else
        fault_no_memory(&fault);
    free(environment);
    if (keeper->run)
        log_format(&keeper->node->log, COVEY_LOG_INFO, "%s: started the command, with %s",
                   keeper->name, token);
    else
        back_off(keeper, fault.message);
}

static void on_tick(uv_timer_t *tick)
{
    struct keeper *keeper = tick->data;
    if (!keeper->node->system) {
        uv_timer_stop(tick);
        return;
    }
    const struct watchdog_order order = current_order(keeper);
    const uint64_t now_ns = clock_ns(CLOCK_BOOTTIME);
    if (keeper->run)
        command_order(keeper->run, &order);
    else if (now_ns >= keeper->next_start_ns && now_ns < order.term_ns)
        start_command(keeper, &order);
}

static covey_status start(covey_actor *self, const covey_start *given)
{
    (void)given;
    struct keeper *keeper = covey_class_context(self);
    if (strcmp(covey_name(self), keeper->name) != 0)
        return covey_fail(self, "this node runs its command under another name");
    if (keeper->self)
        return covey_fail(self, "the command's last run is still stopping");
    covey_health health;
    const covey_status status = covey_get_health(covey_system_of(self), &health);
    if (status != COVEY_OK)
        return status;
    keeper->self = self;
    keeper->lease_ns = health.lease_ms * NS_PER_MS;
    keeper->stop_by_ns = 0;
    uv_timer_start(&keeper->tick, on_tick, 0,
                   earlier(health.lease_ms / TICKS_PER_LEASE + 1, FIRST_BACKOFF_MS));
    return COVEY_OK;
}

static covey_status receive(covey_actor *self, const covey_message *message)
{
    const struct keeper *keeper = covey_class_context(self);
    const char *state = keeper->run ? "running" : "restarting";
    return message->wants_reply ? covey_reply(self, 0, state, strlen(state)) : COVEY_OK;
}

/* The name is held, and its lease renewed, until the command is dead. */
static covey_status stop(covey_actor *self, covey_stop_reason reason)
{
    struct keeper *keeper = covey_class_context(self);
    if (!keeper->run) {
        let_go(keeper);
        return COVEY_OK;
    }
    const bool urgent = reason == COVEY_STOP_LEASE_LOST || reason == COVEY_STOP_CONFLICT;
    log_format(&keeper->node->log, urgent ? COVEY_LOG_WARNING : COVEY_LOG_INFO,
               "%s: stopping the command%s", keeper->name,
               urgent ? ", because this node no longer holds the name" : "");
    const uint64_t grace_ns = keeper->stop_timeout_ms * NS_PER_MS;
    keeper->stop_by_ns =
        clock_ns(CLOCK_BOOTTIME) + (urgent ? earlier(grace_ns, keeper->lease_ns / 10) : grace_ns);
    const struct watchdog_order order = current_order(keeper);
    command_order(keeper->run, &order);
    return COVEY_LATER;
}

bool keeper_register(struct keeper *keeper, struct node *node, struct fault *fault)
{
    keeper->node = node;
    uv_timer_init(&node->loop, &keeper->tick);
    keeper->tick.data = keeper;
    const covey_class keeper_class = {.name = KEEPER_CLASS,
                                      .context = keeper,
                                      .pre_start = start,
                                      .receive = receive,
                                      .post_stop = stop,
                                      .supervisor.directive = COVEY_RESUME};
    return succeeded(node->system, covey_register(node->system, &keeper_class), fault);
}
