/* A node's answers, for people. */
#ifndef CMD_VERBS_SHOW_H
#define CMD_VERBS_SHOW_H

#include "cmd/common/text.h"

void show_status(const json_t *status);
void show_members(const json_t *members);
void show_actors_heading(void);
void show_actor(const json_t *actor);
void show_event(const json_t *event);
void show_metrics(const json_t *metrics);
void show_spawned(const json_t *spawned);
void show_reply(const json_t *reply);

/* The parts that `covey top` shares. */
struct verdict {
    const char *colour;
    const char *text;
};

struct sentence {
    char text[80];
};

struct sentence status_tolerance(const json_t *status);
struct verdict status_verdict(const json_t *status, const struct palette *palette);
const char *member_colour(const json_t *member, const struct palette *palette);
const char *actor_home(const json_t *actor);
void print_event(FILE *out, const json_t *event);
void print_list(FILE *out, const json_t *strings, const char *separator);

/* The length of the longest string at `key`, and at least `least`. */
int column_width(const json_t *rows, const char *key, int least);

#endif
