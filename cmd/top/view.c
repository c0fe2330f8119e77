#include "cmd/top/view.h"

#include <string.h>

#include "cmd/verbs/show.h"

enum {
    WIDE_COLUMNS = 72,
    FIRST_MEMBERS = 5,
    SECTION_OVERHEAD = 2 /* a blank line and a heading */
};

/* Begins a line for `text` if it does not fit on this one. Returns the lines added. */
static int flow(FILE *out, const struct view *view, int *used, const char *text, int size, int gap)
{
    const bool breaks = *used > 0 && *used + gap + size > view->columns;
    if (breaks) {
        fputc('\n', out);
        *used = 0;
    }
    *used += fprintf(out, "%*s", *used > 0 ? gap : 0, "") + size;
    text_write(out, text, (size_t)size, "");
    return breaks;
}

static int print_paragraph(FILE *out, const struct view *view, const char *colour, const char *text)
{
    int lines = 1;
    int used = 0;
    fputs(colour, out);
    while (*text) {
        const int size = (int)strcspn(text, " ");
        lines += flow(out, view, &used, text, size, 1);
        text += size + (text[size] == ' ');
    }
    fprintf(out, "%s\n", view->palette->plain);
    return lines;
}

static int print_health(FILE *out, const struct view *view)
{
    const struct palette *palette = view->palette;
    const json_t *status = view->now.status;
    const struct verdict verdict = view->trouble ? (struct verdict){palette->bad, "not answering"}
                                                 : status_verdict(status, palette);
    char headline[COVEY_ADDRESS_TEXT_SIZE + 64];
    snprintf(headline, sizeof headline, "%s is %s.", text_at(status, "address"), verdict.text);
    fputs(palette->bold, out);
    int lines = print_paragraph(out, view, verdict.colour, headline);
    if (view->trouble)
        return lines + print_paragraph(out, view, palette->bad, view->trouble);
    if (true_at(status, "quorum"))
        lines += print_paragraph(out, view, "", status_tolerance(status).text);
    const json_t *problems = json_object_get(status, "problems");
    for (size_t i = 0; i < json_array_size(problems); i++)
        lines += print_paragraph(out, view, palette->warning,
                                 json_string_value(json_array_get(problems, i)));
    return lines;
}

static long long metric_value(const struct sample *sample, const char *name)
{
    for (size_t i = 0; i < json_array_size(sample->metrics); i++)
        if (strcmp(text_at(json_array_get(sample->metrics, i), "name"), name) == 0)
            return integer_at(json_array_get(sample->metrics, i), "value");
    return 0;
}

static int format_rate(char *text, size_t capacity, const struct view *view, const char *label,
                       const char *metric)
{
    const long long growth = metric_value(&view->now, metric) - metric_value(&view->before, metric);
    if (!view->before.metrics || view->trouble || growth < 0)
        return snprintf(text, capacity, "%s -", label);
    const double rate =
        (double)growth * 1000 / (double)(view->now.taken_ms - view->before.taken_ms);
    if (rate >= 1e6)
        return snprintf(text, capacity, "%s %.1fM/s", label, rate / 1e6);
    return rate >= 1e4 ? snprintf(text, capacity, "%s %.0fk/s", label, rate / 1e3)
                       : snprintf(text, capacity, "%s %.0f/s", label, rate);
}

static int print_rates(FILE *out, const struct view *view)
{
    static const struct {
        const char *label, *metric;
    } rates[] = {{"Messages handled", "covey_messages_handled_total"},
                 {"sent", "covey_messages_sent_remote_total"},
                 {"received", "covey_messages_received_remote_total"},
                 {"dead letters", "covey_dead_letters_total"}};
    int lines = 1;
    int used = 0;
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        char text[64];
        const int size = format_rate(text, sizeof text, view, rates[i].label, rates[i].metric);
        lines += flow(out, view, &used, text, size, 3);
    }
    fputc('\n', out);
    return lines;
}

static void end_heading(FILE *out, const struct view *view, size_t shown, const json_t *rows)
{
    fputs(view->palette->plain, out);
    if (shown < json_array_size(rows))
        fprintf(out, " (+%zu)", json_array_size(rows) - shown);
    fputc('\n', out);
}

static void print_member(FILE *out, const struct view *view, const json_t *member, int width)
{
    const char *address = text_at(member, "address");
    const bool coordinator = strcmp(address, text_at(view->now.status, "coordinator")) == 0;
    const bool witness = true_at(member, "witness");
    fprintf(out, "%-*s %s%-8s%s %6lld ", width, address, member_colour(member, view->palette),
            text_at(member, "state"), view->palette->plain, integer_at(member, "actors"));
    if (view->columns < WIDE_COLUMNS) {
        fprintf(out, "%s%s\n", witness ? "W" : " ", coordinator ? "C" : "");
        return;
    }
    fprintf(out, " %-7s %-11s  ", witness ? "witness" : "", coordinator ? "coordinator" : "");
    print_list(out, json_object_get(member, "roles"), ",");
    fputc('\n', out);
}

static void print_members(FILE *out, const struct view *view, size_t shown)
{
    const json_t *members = view->now.members;
    const int width = column_width(members, "address", (int)strlen("MEMBER"));
    fprintf(out, "\n%s%-*s %-8s %6s%s", view->palette->bold, width, "MEMBER", "STATE", "ACTORS",
            view->columns < WIDE_COLUMNS ? "" : "  DUTY                 ROLES");
    end_heading(out, view, shown, members);
    for (size_t i = 0; i < shown; i++)
        print_member(out, view, json_array_get(members, i), width);
}

static int at_most(int value, int most)
{
    return value < most ? value : most;
}

static void print_singletons(FILE *out, const struct view *view, size_t shown)
{
    const json_t *singletons = view->now.singletons;
    const bool wide = view->columns >= WIDE_COLUMNS;
    const int name_width =
        at_most(column_width(singletons, "name", (int)strlen("SINGLETON")), view->columns / 3);
    const int node_width = column_width(singletons, "node", (int)strlen("(waiting)"));
    const int class_width = column_width(singletons, "class", (int)strlen("CLASS"));
    fprintf(out, "\n%s%-*s  %-*s", view->palette->bold, name_width, "SINGLETON", node_width,
            "NODE");
    if (wide)
        fprintf(out, "  %-*s  TOKEN", class_width, "CLASS");
    end_heading(out, view, shown, singletons);
    for (size_t i = 0; i < shown; i++) {
        const json_t *singleton = json_array_get(singletons, i);
        const char *name = text_at(singleton, "name");
        fprintf(out, "%-*.*s%c %-*s", name_width, name_width, name,
                strlen(name) > (size_t)name_width ? '+' : ' ', node_width, actor_home(singleton));
        if (wide)
            fprintf(out, "  %-*s  %s", class_width, text_at(singleton, "class"),
                    text_at(singleton, "token"));
        fputc('\n', out);
    }
}

static void print_events(FILE *out, const struct view *view, size_t room)
{
    fprintf(out, "\n%sUTC      EVENT%s\n", view->palette->bold, view->palette->plain);
    const size_t count = json_array_size(view->events);
    for (size_t i = 0; i < count && i < room; i++) {
        const json_t *event = json_array_get(view->events, count - 1 - i);
        const char *time_of_day = strchr(text_at(event, "time"), 'T');
        fprintf(out, "%s%-8.8s%s ", view->palette->dim, time_of_day ? time_of_day + 1 : "",
                view->palette->plain);
        print_event(out, event);
        fputc('\n', out);
    }
}

struct section {
    void (*print)(FILE *out, const struct view *view, size_t shown);
    size_t wanted, shown;
};

static void deal_row(struct section *section, int *free_rows)
{
    const int cost = section->shown == 0 ? 1 + SECTION_OVERHEAD : 1;
    if (section->shown < section->wanted && cost <= *free_rows) {
        section->shown++;
        *free_rows -= cost;
    }
}

void view_print(FILE *out, const struct view *view)
{
    struct section sections[] = {{print_members, json_array_size(view->now.members), 0},
                                 {print_singletons, json_array_size(view->now.singletons), 0},
                                 {print_events, json_array_size(view->events), 0}};
    int free_rows = view->rows - print_health(out, view);
    free_rows -= print_rates(out, view);

    /* After the first members, rows go round, so that no long list pushes the others off. */
    for (int i = 0; i < FIRST_MEMBERS; i++)
        deal_row(&sections[0], &free_rows);
    for (int round = 0; round < view->rows; round++)
        for (size_t i = 0; i < COUNT_OF(sections); i++)
            deal_row(&sections[i], &free_rows);
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (sections[i].shown > 0)
            sections[i].print(out, view, sections[i].shown);
}
