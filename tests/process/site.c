#include "tests/process/site.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/common/sockets.h"

struct device devices[SITE_NODES];
static bool shows_logs;

#define EACH_RUNNING(each)                                                                         \
    for (struct device * (each) = devices; (each) < devices + SITE_NODES; (each)++)                \
        if ((each)->pid != 0)

/* The addresses derive from the process id, so that tests can run side by side and a node can
 * restart without finding its port taken. */
void site_open(void)
{
    shows_logs = environment_value("COVEY_TEST_LOG");
    scratch_open();
    char key[COVEY_KEY_TEXT_SIZE];
    covey_keygen(key);
    file_write("site.key", format("%s\n", key));
    const int id = getpid();
    for (int i = 0; i < SITE_NODES; i++) {
        char *host = format("127.%d.%d.%d", id / 256 % 256, id % 256, 101 + i);
        devices[i] = (struct device){.host = host,
                                     .address = format("%s:%d", host, 21000 + id / 65536),
                                     .control = format("%d.sock", i),
                                     .state_dir = format("%d.state", i),
                                     .key_file = "site.key",
                                     .out = format("%d.out", i),
                                     .err = format("%d.err", i),
                                     .client.fd = -1};
    }
}

void site_close(void)
{
    for (struct device *each = devices; each < devices + SITE_NODES; each++) {
        const int status = each->pid != 0 ? device_end(each, SIGKILL) : 128 + SIGKILL;
        const bool died = status != 128 + SIGKILL;
        if ((shows_logs || died) && file_exists(each->err))
            fprintf(stderr, "---- %s\n%s", each->address, file_text(each->err));
        cr_expect(!died, "%s exited by itself, with status %d", each->address, status);
    }
    scratch_close();
}

void site_share_seeds(int count)
{
    char *seeds = devices[0].address;
    for (int i = 1; i < count; i++)
        seeds = format("%s,%s", seeds, devices[i].address);
    for (int i = 0; i < SITE_NODES; i++)
        devices[i].seeds = seeds;
}

void site_form(int count)
{
    site_share_seeds(count);
    for (int i = 0; i < count; i++)
        device_start(&devices[i]);
    UNTIL(site_settled(count));
}

static bool device_settled(struct device *device, int count)
{
    if (!device_serves(device))
        return false;
    const json_t *members = device_get(device, "members");
    int ready = 0;
    for (size_t i = 0; i < json_array_size(members); i++)
        ready += strcmp(text_at(json_array_get(members, i), "state"), "ready") == 0;
    const json_t *witnesses = json_object_get(device_get(device, "status"), "witnesses");
    return ready == count && json_array_size(witnesses) == (size_t)count;
}

bool site_settled(int count)
{
    EACH_RUNNING(each)
    if (!device_settled(each, count))
        return false;
    return true;
}

struct device *site_device_at(const char *address)
{
    for (struct device *each = devices; each < devices + SITE_NODES; each++)
        if (strcmp(each->address, address) == 0)
            return each;
    return NULL;
}

static struct device *agreed_coordinator(void)
{
    struct device *agreed = NULL;
    EACH_RUNNING(each)
    {
        struct device *own = site_device_at(text_at(device_get(each, "status"), "coordinator"));
        if (!own || own->pid == 0 || (agreed && own != agreed))
            return NULL;
        agreed = own;
    }
    return agreed;
}

struct device *site_coordinator(void)
{
    struct device *coordinator = NULL;
    UNTIL((coordinator = agreed_coordinator()));
    return coordinator;
}

struct device *site_other(const struct device *device)
{
    EACH_RUNNING(each)
    if (each != device)
        return each;
    abort();
}

static void add_option(char **words, char *option, char *value)
{
    if (value)
        words_append(words, WORDS(option, value));
}

char **device_command(const struct device *device, char *words[WORDS_MAX])
{
    memset(words, 0, WORDS_MAX * sizeof *words);
    words[0] = "covey";
    words_append(words, device->verb ? device->verb : WORDS("node"));
    add_option(words, "--key-file", device->key_file);
    add_option(words, "--bind", device->address);
    add_option(words, "--control", device->control);
    add_option(words, "--state-dir", device->state_dir);
    add_option(words, "--join", device->seeds);
    words_append(words, device->extra);
    return words;
}

static bool connected(struct device *device)
{
    struct fault fault;
    if (!process_exists(device->pid))
        cr_assert_fail("%s did not start:\n%s", device->address, file_text(device->err));
    return client_open(&device->client, device->control, &fault);
}

void device_start(struct device *device)
{
    char *words[WORDS_MAX];
    device->pid = process_start((struct launch){device_command(device, words), device->out,
                                                device->err, device->namespace});
    UNTIL(connected(device));
}

int device_end(struct device *device, int signal_number)
{
    kill(device->pid, signal_number);
    const int status = process_wait(device->pid);
    device->pid = 0;
    client_close(&device->client);
    return status;
}

struct printed device_try(const struct device *device)
{
    char *words[WORDS_MAX];
    return run_in(device->namespace, device_command(device, words));
}

struct printed device_run(const struct device *device, char **words)
{
    char *command[WORDS_MAX] = {"covey", words[0], "--control", device->control};
    words_append(command, words + 1);
    return run_in(0, command);
}

const json_t *device_get(struct device *device, const char *verb)
{
    struct fault fault;
    const json_t *result = keep_json(client_get(&device->client, verb, &fault));
    if (!result)
        cr_assert_fail("%s at %s: %s", verb, device->address, fault.message);
    return result;
}

bool device_serves(struct device *device)
{
    const json_t *status = device_get(device, "status");
    return true_at(status, "ready") && true_at(status, "quorum");
}

const char *device_problems(struct device *device)
{
    const json_t *problems = json_object_get(device_get(device, "status"), "problems");
    const char *text = "";
    for (size_t i = 0; i < json_array_size(problems); i++)
        text = format("%s%s\n", text, json_string_value(json_array_get(problems, i)));
    return text;
}

static const json_t *find(const json_t *rows, const char *key, const char *value)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (strcmp(text_at(json_array_get(rows, i), key), value) == 0)
            return json_array_get(rows, i);
    return NULL;
}

const char *device_view_of(struct device *device, const struct device *member)
{
    return text_at(find(device_get(device, "members"), "address", member->address), "state");
}

long long device_metric(struct device *device, const char *name)
{
    const json_t *metric = find(device_get(device, "metrics"), "name", name);
    cr_assert(metric, "there is no metric %s", name);
    return integer_at(metric, "value");
}

struct device *device_host_of(struct device *device, const char *name)
{
    return site_device_at(text_at(find(device_get(device, "actors"), "name", name), "node"));
}

json_t *spawn_request(const char *name, const char *class_name, const char *argument,
                      const char *on)
{
    return json_pack("{ss ss ss ss ss*}", "verb", "spawn", "name", name, "class", class_name,
                     "text", argument, "on", on);
}

json_t *ask_request(const char *name, const char *text)
{
    return json_pack("{ss ss ss}", "verb", "ask", "name", name, "text", text);
}

static bool try_ask(struct device *device, const char *name, const char *text, const char **outcome)
{
    struct fault fault;
    json_t *result = client_call(&device->client, ask_request(name, text), &fault);
    *outcome = format("%s", result ? text_at(result, "reply") : fault.code);
    json_decref(result);
    return result != NULL;
}

const char *device_ask(struct device *device, const char *name, const char *text)
{
    const char *outcome = NULL;
    try_ask(device, name, text, &outcome);
    return outcome;
}

const char *device_insist(struct device *device, const char *name, const char *text)
{
    const char *outcome = NULL;
    for (const uint64_t deadline_ms = clock_ms() + PATIENCE_MS;
         !try_ask(device, name, text, &outcome);)
        pause_or_fail(deadline_ms, format("a reply from %s, not %s", name, outcome), __FILE__,
                      __LINE__);
    return outcome;
}
