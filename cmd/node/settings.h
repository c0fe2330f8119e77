/* A node's settings. Each has one name, as a flag, an environment variable and a key in the
 * configuration file, and they take precedence in that order. */
#ifndef CMD_NODE_SETTINGS_H
#define CMD_NODE_SETTINGS_H

#include "cmd/common/flags.h"

enum setting {
    SETTING_KEY_FILE,
    SETTING_BIND,
    SETTING_ADVERTISE,
    SETTING_JOIN,
    SETTING_CLUSTER,
    SETTING_CONTROL,
    SETTING_STATE_DIR,
    SETTING_DISKLESS,
    SETTING_ROLE,
    SETTING_DUTY,
    SETTING_MIN_QUORUM,
    SETTING_KEEP_SERVING,
    SETTING_NO_RELOCATION,
    SETTING_PROFILE,
    SETTING_LEASE_MS,
    SETTING_LOAD,
    SETTING_LOG_LEVEL,
    SETTING_LOG_FORMAT,
    SETTING_CONFIG,
    SETTING_STOP_TIMEOUT_MS, /* last, because only `covey run` has the flag */
    SETTING_COUNT
};

enum source {
    FROM_DEFAULT,
    FROM_FILE,
    FROM_ENVIRONMENT,
    FROM_FLAG
};

struct settings {
    char *text[SETTING_COUNT];      /* NULL if unset; the items of a list are joined by commas */
    uint32_t number[SETTING_COUNT]; /* a number, a port, the position of a choice, or 1 for yes */
    enum source source[SETTING_COUNT];
};

/* Reads all three sources, with the first `flag_count` settings as flags, and fills in defaults.
 * Returns as flags_parse() does. Free the settings either way. */
int settings_read(struct settings *settings, const struct usage *usage, enum setting flag_count,
                  int argc, char **argv, const char **operands);
void settings_free(struct settings *settings);

/* Checks a value and keeps it, unless a stronger source has spoken. */
bool settings_put(struct settings *settings, enum setting setting, enum source source,
                  const char *value, struct fault *fault);

/* The options point into the settings. */
covey_cluster_options settings_cluster_options(const struct settings *settings);

#endif
