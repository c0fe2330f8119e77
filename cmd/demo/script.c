#include "cmd/demo/script.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/common/clock.h"
#include "cmd/common/text.h"
#include "cmd/demo/stage.h"

enum {
    WORKERS = 20,
    READING_MS = 1500
};

struct worker {
    char name[24];
    char argument[24];
};

static struct worker worker(int number)
{
    struct worker worker;
    snprintf(worker.name, sizeof worker.name, "worker-%d", number);
    snprintf(worker.argument, sizeof worker.argument, "I am %d: ", number);
    return worker;
}

static void step(const char *title)
{
    const struct palette *palette = palette_for(STDOUT_FILENO);
    printf("\n%s%s%s\n", palette->bold, title, palette->plain);
}

static void conclude(const char *lesson)
{
    const struct palette *palette = palette_for(STDOUT_FILENO);
    printf("   %sok%s %s\n", palette->good, palette->plain, lesson);
    if (isatty(STDOUT_FILENO))
        clock_sleep_ms(READING_MS);
}

static json_t *spawn_request(const char *name, const char *class_name, const char *argument)
{
    return json_pack("{ss ss ss ss}", "verb", "spawn", "name", name, "class", class_name, "text",
                     argument);
}

static json_t *with(json_t *request, const char *field, json_t *value)
{
    json_object_set_new(request, field, value);
    return request;
}

/* Returns the new actor's host. */
static struct player *spawn(struct stage *stage, struct player *caller, json_t *request)
{
    json_t *result = player_call(caller, request);
    struct player *host = stage_player_at(stage, text_at(result, "node"));
    json_decref(result);
    return host;
}

static json_t *ask_request(const char *name, const char *text)
{
    return json_pack("{ss ss ss}", "verb", "ask", "name", name, "text", text);
}

static void expect_reply(struct player *caller, const char *name, const char *text,
                         const char *expected)
{
    json_t *result = player_call(caller, ask_request(name, text));
    stage_check(strcmp(text_at(result, "reply"), expected) == 0, "%s said '%s', not '%s'", name,
                text_at(result, "reply"), expected);
    json_decref(result);
}

static void form_cluster(struct stage *stage)
{
    step("1. Five `covey node` processes form a cluster, with no server and no leader");
    stage_open(stage);
    conclude("All five are witnesses. Any three can carry on without the others.");
}

static void race(struct stage *stage)
{
    step("2. All five try to start an actor named \"door\", at the same instant");
    struct fault fault = {0};
    for (struct player *each = stage->players; each < stage->players + STAGE_NODES; each++) {
        const char label[] = {each->label, '\0'};
        stage_check(client_send(&each->client, spawn_request("door", "echo", label), &fault), "%s",
                    fault.message);
    }
    char winners[STAGE_NODES + 1] = "";
    for (struct player *each = stage->players; each < stage->players + STAGE_NODES; each++) {
        json_t *result = client_result(&each->client, &fault);
        stage_check(result || fault_is(&fault, COVEY_ALREADY_EXISTS), "%s", fault.message);
        printf("   %c  %s\n", each->label, result ? "won the name" : fault.code);
        if (result)
            winners[strlen(winners)] = each->label;
        json_decref(result);
    }
    stage_check(strlen(winners) == 1, "the winners were '%s'", winners);
    for (size_t i = 0; i < STAGE_NODES; i++)
        expect_reply(&stage->players[i], "door", "", winners);
    conclude("Exactly one won, and every node reaches that one by its name.");
}

/* Counts the workers on each node, as the youngest sees them. Returns how many live nodes have. */
static int count_workers(struct stage *stage, int counts[STAGE_NODES])
{
    memset(counts, 0, STAGE_NODES * sizeof *counts);
    json_t *actors =
        player_call(&stage->players[STAGE_NODES - 1], json_pack("{ss}", "verb", "actors"));
    int running = 0;
    for (size_t i = 0; i < json_array_size(actors); i++) {
        const json_t *actor = json_array_get(actors, i);
        if (strncmp(text_at(actor, "name"), "worker-", strlen("worker-")) != 0 ||
            !*text_at(actor, "node"))
            continue;
        const struct player *host = stage_player_at(stage, text_at(actor, "node"));
        counts[host - stage->players]++;
        running += host->pid != 0;
    }
    json_decref(actors);
    return running;
}

static bool all_workers_run(struct stage *stage)
{
    int counts[STAGE_NODES];
    return count_workers(stage, counts) == WORKERS;
}

static void show_workers(struct stage *stage)
{
    stage_await(stage, all_workers_run, "the workers");
    int counts[STAGE_NODES];
    count_workers(stage, counts);
    for (size_t i = 0; i < STAGE_NODES; i++) {
        const struct player *player = &stage->players[i];
        if (player->pid == 0)
            printf("   %c  dead\n", player->label);
        else
            printf("   %c  %-8.*s %d workers\n", player->label, counts[i], "########", counts[i]);
    }
}

/* By all the actors that a node has, as it reports them itself. */
static bool evenly_loaded(struct stage *stage)
{
    json_t *members =
        player_call(&stage->players[STAGE_NODES - 1], json_pack("{ss}", "verb", "members"));
    long long least = WORKERS;
    long long most = 0;
    for (size_t i = 0; i < json_array_size(members); i++) {
        const json_t *member = json_array_get(members, i);
        const long long actors = integer_at(member, "actors");
        if (stage_player_at(stage, text_at(member, "address"))->pid == 0)
            continue;
        least = actors < least ? actors : least;
        most = actors > most ? actors : most;
    }
    json_decref(members);
    return most - least <= 1;
}

static void place(struct stage *stage)
{
    step("3. The nodes take turns to start 20 workers, placed round-robin");
    json_decref(
        player_call(&stage->players[0], json_pack("{ss ss}", "verb", "stop", "name", "door")));
    for (int i = 0; i < WORKERS; i++)
        spawn(stage, &stage->players[i * 2 % STAGE_NODES],
              with(spawn_request(worker(i).name, "echo", worker(i).argument), "on",
                   json_string("round-robin")));
    show_workers(stage);
    stage_await(stage, evenly_loaded, "an even spread");
    spawn(stage, &stage->players[0],
          with(spawn_request("sensor", "echo", ""), "no-relocate", json_true()));
    puts("   A also starts \"sensor\", pinned to A because it needs A's hardware.");
    conclude("They are spread evenly, whichever node asked.");
}

static void count_on_singleton(struct stage *stage)
{
    step("4. Every node asks for the singleton \"meter\", a counter, and sends it one message");
    for (int i = 0; i < STAGE_NODES; i++) {
        struct player *caller = &stage->players[i];
        const struct player *host = spawn(
            stage, caller, with(spawn_request("meter", "counter", ""), "singleton", json_true()));
        stage_check(host == &stage->players[0], "the singleton is on %c", host->label);
        const char count[] = {(char)('1' + i), '\0'};
        expect_reply(caller, "meter", "count me", count);
        printf("   %c  finds it on %c, and hears \"%s\"\n", caller->label, host->label, count);
    }
    conclude("There is one instance, on the oldest node.");
}

/* A message that was on its way to the dead node may be lost, and is never sent twice. */
static bool meter_answers(struct stage *stage)
{
    struct fault fault;
    json_t *result = client_call(&stage->players[STAGE_NODES - 1].client,
                                 ask_request("meter", "count me"), &fault);
    stage_check(!result || strcmp(text_at(result, "reply"), "6") == 0,
                "the count went from 5 to %s", text_at(result, "reply"));
    json_decref(result);
    return result != NULL;
}

static void fail_over(struct stage *stage)
{
    step("5. kill -9 A: the founder, the only seed and the singleton's host");
    const uint64_t killed_ms = clock_ms();
    player_kill(&stage->players[0]);
    stage_await(stage, meter_answers, "the singleton");
    const uint64_t outage_ms = clock_ms() - killed_ms;
    const struct player *host =
        spawn(stage, &stage->players[STAGE_NODES - 1],
              with(spawn_request("meter", "counter", ""), "singleton", json_true()));
    stage_check(host == &stage->players[1], "the singleton is on %c", host->label);
    printf("   E  hears \"6\" from \"meter\" after %.1f s; it now runs on %c\n",
           (double)outage_ms / 1000, host->label);
    conclude("It waited for A's lease to end, so it never ran twice, and it kept its count.");
}

static void relocate(struct stage *stage)
{
    step("6. A's workers are rebuilt on the survivors");
    show_workers(stage);
    stage_await(stage, evenly_loaded, "an even spread");
    for (int i = 0; i < WORKERS; i++)
        expect_reply(&stage->players[1], worker(i).name, "", worker(i).argument);
    spawn(stage, &stage->players[2], spawn_request("sensor", "echo", ""));
    puts("   \"sensor\" died with A, so its name was free for C to take.");
    conclude("All 20 answer, each with the argument that it was started with.");
}

void script_play(void)
{
    struct stage stage;
    puts("Covey runs named actors across a cluster of devices. Here the devices are processes.");
    form_cluster(&stage);
    race(&stage);
    place(&stage);
    count_on_singleton(&stage);
    fail_over(&stage);
    relocate(&stage);
    stage_close(&stage);
    puts("\nEvery step was checked. For a cluster of your own, see `covey node --help`.");
}
