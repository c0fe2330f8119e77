/* Real `covey` processes with default settings, each with an address of its own. */
#ifndef TESTS_PROCESS_SITE_H
#define TESTS_PROCESS_SITE_H

#include "cmd/common/client.h"
#include "tests/process/process.h"

enum {
    SITE_NODES = 6,
    FAILOVER_MS = 3000
};

struct device {
    char *host, *address, *control, *state_dir, *key_file;
    char *out, *err; /* the files that take its output, across restarts */
    char *seeds;     /* may be NULL */
    /* Its command line is: covey, `verb` or else node, the options above, `extra`. */
    char **verb, **extra;

    int namespace;
    pid_t pid; /* 0 while it is off */
    struct client client;
};

extern struct device devices[SITE_NODES];

/* For a suite's .init and .fini. With COVEY_TEST_LOG set, closing prints the nodes' logs. */
void site_open(void);
void site_close(void);

/* Gives the first `count` devices one seed list, starts them, and waits for all to be seated. */
void site_form(int count);
void site_share_seeds(int count);

/* Whether each running device serves, and has exactly `count` witnesses and ready members. */
bool site_settled(int count);

struct device *site_device_at(const char *address);

/* The device that the running ones agree is the coordinator. */
struct device *site_coordinator(void);

/* Some running device other than `device`. */
struct device *site_other(const struct device *device);

char **device_command(const struct device *device, char *words[WORDS_MAX]);

/* Returns once the control socket answers. */
void device_start(struct device *device);

/* Sends the signal, unless that is 0, and returns the exit status. */
int device_end(struct device *device, int signal_number);

/* Runs a node that is expected to refuse to start. */
struct printed device_try(const struct device *device);

/* `covey VERB --control SOCKET ARGUMENT...` */
struct printed device_run(const struct device *device, char **words);
#define AT(device, ...) device_run(device, WORDS(__VA_ARGS__))

/* These use the control socket directly. Their results last until site_close(). */
const json_t *device_get(struct device *device, const char *verb);
bool device_serves(struct device *device);
const char *device_problems(struct device *device);
const char *device_view_of(struct device *device, const struct device *member);
long long device_metric(struct device *device, const char *name);

/* The reply, or the error's code. */
const char *device_ask(struct device *device, const char *name, const char *text);

/* Asks until there is a reply. */
const char *device_insist(struct device *device, const char *name, const char *text);

/* Where the name runs according to `device`, or NULL. */
struct device *device_host_of(struct device *device, const char *name);

json_t *spawn_request(const char *name, const char *class_name, const char *argument,
                      const char *on);
json_t *ask_request(const char *name, const char *text);

#endif
