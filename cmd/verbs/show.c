#include "cmd/verbs/show.h"

#include <string.h>
#include <unistd.h>

#include "cmd/common/prometheus.h"

#define ACTOR_ROW "%-24s  %-12s  %-21s  %-20s  %s\n"

void print_list(FILE *out, const json_t *strings, const char *separator)
{
    for (size_t i = 0; i < json_array_size(strings); i++) {
        const json_t *string = json_array_get(strings, i);
        fputs(i > 0 ? separator : "", out);
        text_write(out, json_string_value(string), json_string_length(string), "");
    }
}

int column_width(const json_t *rows, const char *key, int least)
{
    int width = least;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const int size = (int)strlen(text_at(json_array_get(rows, i), key));
        width = size > width ? size : width;
    }
    return width;
}

struct verdict status_verdict(const json_t *status, const struct palette *palette)
{
    if (true_at(status, "leaving"))
        return (struct verdict){palette->warning, "leaving"};
    if (!true_at(status, "ready"))
        return (struct verdict){palette->warning, "waiting to join"};
    if (!true_at(status, "quorum"))
        return (struct verdict){palette->bad, "not serving: it has no quorum"};
    if (json_array_size(json_object_get(status, "problems")) > 0)
        return (struct verdict){palette->warning, "serving, but needs attention"};
    return (struct verdict){palette->good, "serving"};
}

struct sentence status_tolerance(const json_t *status)
{
    const long long spare = integer_at(status, "spare_failures");
    struct sentence sentence = {"The cluster may stop serving if one more witness fails."};
    if (spare > 0)
        snprintf(sentence.text, sizeof sentence.text, "The cluster can take %lld more failure%s.",
                 spare, spare == 1 ? "" : "s");
    return sentence;
}

void show_status(const json_t *status)
{
    const struct palette *palette = palette_for(STDOUT_FILENO);
    const struct verdict verdict = status_verdict(status, palette);
    const json_t *witnesses = json_object_get(status, "witnesses");
    const json_t *problems = json_object_get(status, "problems");
    const char *coordinator = text_at(status, "coordinator");

    printf("%s is %s%s%s.\n", text_at(status, "address"), verdict.colour, verdict.text,
           palette->plain);
    if (true_at(status, "quorum"))
        puts(status_tolerance(status).text);
    if (json_array_size(problems) > 0) {
        fputs("\n  * ", stdout);
        print_list(stdout, problems, "\n  * ");
        putchar('\n');
    }
    printf("\nCoordinator  %s\n", coordinator[0] != '\0' ? coordinator : "none");
    printf("Witnesses    %s", json_array_size(witnesses) > 0 ? "" : "none");
    print_list(stdout, witnesses, "\n             ");
    printf("\nLease        %lld ms\n", integer_at(status, "lease_ms"));
}

const char *member_colour(const json_t *member, const struct palette *palette)
{
    const char *state = text_at(member, "state");
    if (strcmp(state, "ready") == 0)
        return palette->good;
    if (strcmp(state, "left") == 0)
        return palette->dim;
    return strcmp(state, "dead") == 0 ? palette->bad : palette->warning;
}

void show_members(const json_t *members)
{
    const struct palette *palette = palette_for(STDOUT_FILENO);
    const int width = column_width(members, "address", (int)strlen("ADDRESS"));
    printf("%-*s  %-8s  %7s  %-7s  %s\n", width, "ADDRESS", "STATE", "ACTORS", "WITNESS", "ROLES");
    for (size_t i = 0; i < json_array_size(members); i++) {
        const json_t *member = json_array_get(members, i);
        const json_t *roles = json_object_get(member, "roles");
        printf("%-*s  %s%-8s%s  %7lld  %-7s  %s", width, text_at(member, "address"),
               member_colour(member, palette), text_at(member, "state"), palette->plain,
               integer_at(member, "actors"), true_at(member, "witness") ? "yes" : "no",
               json_array_size(roles) > 0 ? "" : "-");
        print_list(stdout, roles, ",");
        puts(true_at(member, "self") ? "  (this node)" : "");
    }
}

void show_actors_heading(void)
{
    printf(ACTOR_ROW, "NAME", "CLASS", "NODE", "TOKEN", "KIND");
}

const char *actor_home(const json_t *actor)
{
    const char *node = text_at(actor, "node");
    return node[0] != '\0' ? node : "(waiting)";
}

void show_actor(const json_t *actor)
{
    const char *kind = true_at(actor, "relocatable") ? "relocatable" : "pinned";
    printf(ACTOR_ROW, text_at(actor, "name"), text_at(actor, "class"), actor_home(actor),
           text_at(actor, "token"), true_at(actor, "singleton") ? "singleton" : kind);
}

void print_event(FILE *out, const json_t *event)
{
    static const char *const details[] = {"name", "node", "reason", "message"};
    fputs(text_at(event, "event"), out);
    if (integer_at(event, "count") > 0)
        fprintf(out, " %lld", integer_at(event, "count"));
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        const char *detail = text_at(event, details[i]);
        fputs(detail[0] != '\0' ? " " : "", out);
        text_print(out, detail);
    }
}

void show_event(const json_t *event)
{
    printf("%s ", text_at(event, "time"));
    print_event(stdout, event);
    putchar('\n');
}

void show_metrics(const json_t *metrics)
{
    prometheus_print(stdout, metrics);
}

void show_spawned(const json_t *spawned)
{
    const char *node = text_at(spawned, "node");
    printf("%s %s%s\n", text_at(spawned, "name"), node[0] != '\0' ? "runs on " : "is moving", node);
}

/* A terminal gets text; a pipe gets the bytes. */
void show_reply(const json_t *reply)
{
    const char *text = text_at(reply, "reply");
    const size_t size = json_string_length(json_object_get(reply, "reply"));
    if (isatty(STDOUT_FILENO))
        text_write(stdout, text, size, "\n\t");
    else
        fwrite(text, 1, size, stdout);
    putchar('\n');
}
