#include "cmd/node/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/common/sockets.h"
#include "cmd/node/config_file.h"
#include "cmd/node/log.h"

#define DEFAULT_CLUSTER "covey"

enum {
    LEASE_MIN_MS = 200,
    LEASE_MAX_MS = 10 * 60 * 1000
};

enum kind {
    PATH,
    ADDRESS,
    NAME,
    NUMBER,
    LEASE,
    CHOICE,
    SWITCH,
    PATHS, /* from here on, lists */
    ADDRESSES,
    ROLES
};

static const struct rule {
    enum kind kind;
    struct flag flag;
} rules[SETTING_COUNT] = {
    /* clang-format off */
    [SETTING_KEY_FILE] = {PATH, {"key-file", "FILE",
        "the cluster's key, from 'covey keygen'; required"}},
    [SETTING_BIND] = {ADDRESS, {"bind", "HOST:PORT",
        "where to listen, for UDP and TCP; required"}},
    [SETTING_ADVERTISE] = {ADDRESS, {"advertise", "HOST:PORT",
        "what peers dial, if not the bound address"}},
    [SETTING_JOIN] = {ADDRESSES, {"join", "HOST:PORT[,...]",
        "seeds, which may include this node; repeatable"}},
    [SETTING_CLUSTER] = {NAME, {"cluster", "NAME",
        "the cluster's name (" DEFAULT_CLUSTER ")"}},
    [SETTING_CONTROL] = {PATH, {"control", "SOCKET",
        "where to listen for the verbs"}},
    [SETTING_STATE_DIR] = {PATH, {"state-dir", "DIR",
        "where to keep the state file"}},
    [SETTING_DISKLESS] = {SWITCH, {"diskless", NULL,
        "write nothing; --join must list every founder"}},
    [SETTING_ROLE] = {ROLES, {"role", "ROLE[,...]",
        "what this node offers to spawns; repeatable"}},
    [SETTING_DUTY] = {CHOICE, {"duty", "full|witness-only|never-witness",
        "whether it hosts actors, is a witness, or both (full)"}},
    [SETTING_MIN_QUORUM] = {NUMBER, {"min-quorum", "N",
        "serve no name while fewer members are in touch"}},
    [SETTING_KEEP_SERVING] = {SWITCH, {"keep-serving", NULL,
        "prefer two instances to none in a partition"}},
    [SETTING_NO_RELOCATION] = {SWITCH, {"no-relocation", NULL,
        "let named actors die with their node"}},
    [SETTING_PROFILE] = {CHOICE, {"profile", "lan|slow-link",
        "slow-link sends less and fails over later (lan)"}},
    [SETTING_LEASE_MS] = {LEASE, {"lease-ms", "N",
        "a new cluster's lease, in place of the profile's"}},
    [SETTING_LOAD] = {PATHS, {"load", "FILE.so",
        "register a plugin's actor classes; repeatable"}},
    [SETTING_LOG_LEVEL] = {CHOICE, {"log-level", LOG_LEVEL_CHOICES,
        "the least severe level to log (info)"}},
    [SETTING_LOG_FORMAT] = {CHOICE, {"log-format", "text|json",
        "the form of log lines (text)"}},
    [SETTING_CONFIG] = {PATH, {"config", "FILE",
        "read these settings from an INI file"}},
    [SETTING_STOP_TIMEOUT_MS] = {NUMBER, {"stop-timeout-ms", "N",
        "from SIGTERM to SIGKILL on a graceful stop (5000)"}},
    /* clang-format on */
};

static bool is_list(enum setting setting)
{
    return rules[setting].kind >= PATHS;
}

/* The library checks these too, but could not name the line. */
static bool check(const struct rule *rule, const char *value, uint32_t *number, struct fault *fault)
{
    if (rule->kind == PATH || rule->kind == PATHS)
        return true;
    if (rule->kind == ADDRESS || rule->kind == ADDRESSES)
        return text_to_port(value, number, fault);
    if (rule->kind == ROLES && strlen(value) > COVEY_ROLE_MAX)
        return fault_set(fault, COVEY_TOO_LARGE, "a role is at most %d bytes", COVEY_ROLE_MAX);
    if (rule->kind == NAME || rule->kind == ROLES)
        return text_check_name(value, fault);
    if (rule->kind == NUMBER)
        return text_to_number(value, 0, INT32_MAX, number, fault);
    if (rule->kind == LEASE)
        return text_to_number(value, LEASE_MIN_MS, LEASE_MAX_MS, number, fault);
    const int position = text_to_choice(
        value, rule->kind == CHOICE ? rule->flag.value : "no|yes|false|true|off|on|0|1", fault);
    *number = (uint32_t)(rule->kind == CHOICE ? position : position % 2);
    return position >= 0;
}

/* A relative path in the configuration file starts from that file's directory. */
static int base_size(const struct settings *settings, const struct rule *rule, enum source source,
                     const char *value)
{
    if (source != FROM_FILE || (rule->kind != PATH && rule->kind != PATHS) || value[0] == '/')
        return 0;
    const char *slash = strrchr(settings->text[SETTING_CONFIG], '/');
    return slash ? (int)(slash - settings->text[SETTING_CONFIG]) + 1 : 0;
}

static bool put_item(struct settings *settings, enum setting setting, enum source source,
                     const char *value, struct fault *fault)
{
    const struct rule *rule = &rules[setting];
    uint32_t number = 0;
    if (!check(rule, value, &number, fault))
        return false;
    if (source < settings->source[setting])
        return true;

    const bool extends =
        is_list(setting) && settings->text[setting] && source == settings->source[setting];
    const int base = base_size(settings, rule, source, value);
    char *text = NULL;
    if (asprintf(&text, "%s%s%.*s%s", extends ? settings->text[setting] : "", extends ? "," : "",
                 base, base > 0 ? settings->text[SETTING_CONFIG] : "", value) < 0)
        return fault_no_memory(fault);
    free(settings->text[setting]);
    settings->text[setting] = text;
    settings->number[setting] = number;
    settings->source[setting] = source;
    return true;
}

bool settings_put(struct settings *settings, enum setting setting, enum source source,
                  const char *value, struct fault *fault)
{
    /* An empty --join, from an unset variable, would found a second cluster. */
    if (value[strspn(value, ", \t")] == '\0')
        return fault_set(fault, COVEY_INVALID_ARGUMENT, "the value is empty");
    if (!is_list(setting))
        return put_item(settings, setting, source, value, fault);
    char *items = strdup(value);
    bool ok = items || fault_no_memory(fault);
    for (char *rest = items; ok && rest;) {
        const char *item = text_trim(strsep(&rest, ","));
        ok = item[0] == '\0' || put_item(settings, setting, source, item, fault);
    }
    free(items);
    return ok;
}

static bool take_flag(void *settings, const struct flag *flag, const char *value,
                      struct fault *fault)
{
    enum setting setting = 0;
    while (&rules[setting].flag != flag)
        setting++;
    return settings_put(settings, setting, FROM_FLAG, value ? value : "yes", fault);
}

static bool read_environment(struct settings *settings, struct fault *fault)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        char variable[64];
        snprintf(variable, sizeof variable, "COVEY_%s", rules[setting].flag.name);
        for (char *c = variable; *c; c++)
            *c = (char)(*c == '-' ? '_' : toupper(*c));
        const char *value = environment_value(variable);
        if (value && !settings_put(settings, setting, FROM_ENVIRONMENT, value, fault))
            return fault_within(fault, "%s", variable);
    }
    return true;
}

struct file_reading {
    struct settings *settings;
    bool seen[SETTING_COUNT];
};

static bool take_entry(void *context, const char *key, const char *value, struct fault *fault)
{
    struct file_reading *reading = context;
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        if (setting == SETTING_CONFIG || strcmp(key, rules[setting].flag.name) != 0)
            continue;
        if (reading->seen[setting] && !is_list(setting))
            return fault_set(fault, COVEY_INVALID_ARGUMENT, "%s is set twice", key);
        reading->seen[setting] = true;
        return settings_put(reading->settings, setting, FROM_FILE, value, fault) ||
               fault_within(fault, "%s", key);
    }
    return fault_set(fault, COVEY_INVALID_ARGUMENT, "unknown key '%s'", key);
}

static bool read_file(struct settings *settings, struct fault *fault)
{
    struct file_reading reading = {.settings = settings};
    const char *path = settings->text[SETTING_CONFIG];
    return !path || config_file_read(path, take_entry, &reading, fault);
}

static bool default_state_home(char path[PATH_MAX], struct fault *fault)
{
    const char *state_home = environment_value("XDG_STATE_HOME");
    const char *home = environment_value("HOME");
    if (state_home)
        return path_format(path, fault, "%s", state_home);
    if (geteuid() == 0)
        return path_format(path, fault, "/var/lib");
    if (home)
        return path_format(path, fault, "%s/.local/state", home);
    return fault_set(fault, COVEY_INVALID_ARGUMENT, "give --state-dir, since HOME is not set");
}

static bool default_state_dir(struct settings *settings, struct fault *fault)
{
    const uint32_t port = settings->number[SETTING_BIND];
    if (port == 0)
        return fault_set(fault, COVEY_INVALID_ARGUMENT,
                         "give --state-dir: the default one is named after the port, and port 0 "
                         "changes with each start");
    char home[PATH_MAX];
    char path[PATH_MAX];
    return default_state_home(home, fault) &&
           path_format(path, fault, "%s/covey/%s-%u", home, settings->text[SETTING_CLUSTER],
                       port) &&
           settings_put(settings, SETTING_STATE_DIR, FROM_DEFAULT, path, fault);
}

/* --state-dir and --diskless answer one question, so the stronger source wins. */
static bool settle_storage(struct settings *settings, struct fault *fault)
{
    if (!settings->number[SETTING_DISKLESS])
        return settings->text[SETTING_STATE_DIR] || default_state_dir(settings, fault);
    if (settings->source[SETTING_DISKLESS] == settings->source[SETTING_STATE_DIR])
        return fault_set(fault, COVEY_INVALID_ARGUMENT, "give --state-dir or --diskless, not both");
    if (settings->source[SETTING_DISKLESS] < settings->source[SETTING_STATE_DIR]) {
        settings->number[SETTING_DISKLESS] = 0;
    } else {
        free(settings->text[SETTING_STATE_DIR]);
        settings->text[SETTING_STATE_DIR] = NULL;
    }
    return true;
}

static bool complete(struct settings *settings, struct fault *fault)
{
    if (!settings->text[SETTING_KEY_FILE])
        return fault_set(fault, COVEY_INVALID_ARGUMENT,
                         "--key-file is required; make one with (umask 077; covey keygen > FILE)");
    if (!settings->text[SETTING_BIND])
        return fault_set(fault, COVEY_INVALID_ARGUMENT, "--bind HOST:PORT is required");
    return settings_put(settings, SETTING_CLUSTER, FROM_DEFAULT, DEFAULT_CLUSTER, fault) &&
           settings_put(settings, SETTING_LOG_LEVEL, FROM_DEFAULT, "info", fault) &&
           settings_put(settings, SETTING_STOP_TIMEOUT_MS, FROM_DEFAULT, "5000", fault) &&
           settle_storage(settings, fault);
}

int settings_read(struct settings *settings, const struct usage *usage, enum setting flag_count,
                  int argc, char **argv, const char **operands)
{
    _Static_assert((int)SETTING_COUNT <= (int)FLAGS_MAX, "every setting fits in a usage");
    *settings = (struct settings){0};
    struct usage with_flags = *usage;
    for (enum setting setting = 0; setting < flag_count; setting++)
        with_flags.flags[setting] = &rules[setting].flag;
    const int status = flags_parse(&with_flags, argc, argv, take_flag, settings, operands);
    if (status != FLAGS_PARSED)
        return status;
    struct fault fault;
    if (read_environment(settings, &fault) && read_file(settings, &fault) &&
        complete(settings, &fault))
        return FLAGS_PARSED;
    return flags_refuse(usage, &fault);
}

void settings_free(struct settings *settings)
{
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        free(settings->text[setting]);
}

static uint32_t lease_ms(const struct settings *settings)
{
    if (settings->source[SETTING_LEASE_MS] >= settings->source[SETTING_PROFILE])
        return settings->number[SETTING_LEASE_MS];
    return settings->number[SETTING_PROFILE] ? COVEY_SLOW_LINK_LEASE_MS : 0;
}

covey_cluster_options settings_cluster_options(const struct settings *settings)
{
    return (covey_cluster_options){
        .name = settings->text[SETTING_CLUSTER],
        .key_file = settings->text[SETTING_KEY_FILE],
        .bind = settings->text[SETTING_BIND],
        .advertise = settings->text[SETTING_ADVERTISE],
        .seeds = settings->text[SETTING_JOIN],
        .state_dir = settings->text[SETTING_STATE_DIR],
        .diskless = settings->number[SETTING_DISKLESS],
        .roles = settings->text[SETTING_ROLE],
        .duty = (covey_duty)settings->number[SETTING_DUTY],
        .lease_ms = lease_ms(settings),
        .minimum_member_quorum = settings->number[SETTING_MIN_QUORUM],
        .no_relocation = settings->number[SETTING_NO_RELOCATION],
        .keep_serving = settings->number[SETTING_KEEP_SERVING],
    };
}
