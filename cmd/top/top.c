#include "cmd/top/top.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "cmd/common/client.h"
#include "cmd/common/clock.h"
#include "cmd/top/view.h"

#define ENTER_SCREEN "\033[?1049h\033[?25l"
#define LEAVE_SCREEN "\033[?25h\033[?1049l"

enum {
    REFRESH_MS = 1000,
    PATIENCE_MS = 2000
};

static void sample_free(struct sample *sample)
{
    json_decref(sample->status);
    json_decref(sample->members);
    json_decref(sample->singletons);
    json_decref(sample->metrics);
}

/* The node goes through every name for these, so with many names it is asked less often. */
static json_t *find_singletons(struct view *view, struct client *client)
{
    const uint64_t began_ms = clock_ms();
    if (began_ms < view->next_search_ms)
        return json_incref(view->now.singletons);
    struct fault fault;
    json_t *found =
        client_call(client, json_pack("{ss sb}", "verb", "actors", "singleton", true), &fault);
    view->next_search_ms = began_ms + 10 * (clock_ms() - began_ms);
    return found;
}

/* Each refresh connects afresh, so the view outlives a restart of the node. */
static bool refresh(struct view *view, const char *control, struct fault *fault)
{
    struct client client;
    struct sample sample = {0};
    json_t *events = NULL;
    const bool opened = client_open(&client, control, fault);
    client.patience_ms = PATIENCE_MS;
    if (opened)
        sample.metrics = client_get(&client, "metrics", fault);
    sample.taken_ms = clock_ms();
    if (sample.metrics)
        sample.status = client_get(&client, "status", fault);
    if (sample.status)
        sample.members = client_get(&client, "members", fault);
    if (sample.members)
        events = client_get(&client, "history", fault);
    if (events && true_at(sample.status, "ready"))
        sample.singletons = find_singletons(view, &client);
    client_close(&client);
    if (!events) {
        sample_free(&sample);
        return false;
    }
    sample_free(&view->before);
    json_decref(view->events);
    view->before = view->now;
    view->now = sample;
    view->events = events;
    return true;
}

/* Colour sequences and the trailing bytes of UTF-8 take no column. */
static void print_clipped(const char *line, size_t size, int columns)
{
    int used = 0;
    bool in_sequence = false;
    for (size_t i = 0; i < size; i++) {
        in_sequence |= line[i] == '\033';
        used += !in_sequence && ((unsigned char)line[i] & 0xc0) != 0x80;
        if (in_sequence || used <= columns)
            putchar(line[i]);
        in_sequence &= line[i] != 'm';
    }
    if (used < columns)
        fputs("\033[K", stdout);
}

static void draw(struct view *view)
{
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    view->columns = window.ws_col > 0 ? window.ws_col : 80;
    view->rows = window.ws_row > 0 ? window.ws_row : 24;

    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;
    view_print(out, view);
    const char *line = fclose(out) == 0 ? text : "";
    for (int row = 1; row <= view->rows; row++) {
        const size_t line_size = strcspn(line, "\n");
        printf("\033[%d;1H", row);
        print_clipped(line, line_size, view->columns);
        line += line_size + (line[line_size] == '\n');
    }
    fflush(stdout);
    free(text);
}

struct terminal {
    struct termios saved;
    bool has_keyboard;
    int signals;
};

static void take_screen(struct terminal *terminal)
{
    terminal->has_keyboard = tcgetattr(STDIN_FILENO, &terminal->saved) == 0;
    struct termios by_key = terminal->saved;
    by_key.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    if (terminal->has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &by_key);
    fputs(ENTER_SCREEN, stdout);
}

static void give_back_screen(const struct terminal *terminal)
{
    fputs(LEAVE_SCREEN, stdout);
    fflush(stdout);
    if (terminal->has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal->saved);
}

/* Returns false if the user has had enough. */
static bool wait_for_user(struct terminal *terminal, int timeout_ms)
{
    struct pollfd sources[] = {
        {.fd = terminal->signals, .events = POLLIN},
        {.fd = terminal->has_keyboard ? STDIN_FILENO : -1, .events = POLLIN}};
    if (poll(sources, COUNT_OF(sources), timeout_ms) <= 0)
        return true;
    char key = 0;
    if (sources[1].revents)
        return read(STDIN_FILENO, &key, 1) == 1 && key != 'q' && key != 'Q';
    struct signalfd_siginfo signalled;
    if (read(terminal->signals, &signalled, sizeof signalled) != sizeof signalled)
        return false;
    if (signalled.ssi_signo == SIGTSTP) {
        give_back_screen(terminal);
        raise(SIGSTOP);
        take_screen(terminal);
    }
    return signalled.ssi_signo == SIGTSTP || signalled.ssi_signo == SIGWINCH;
}

static void watch(struct view *view, const char *control)
{
    static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        sigaddset(&signals, handled[i]);
    struct terminal terminal = {.signals = signalfd(-1, &signals, SFD_CLOEXEC)};
    if (terminal.signals >= 0)
        sigprocmask(SIG_BLOCK, &signals, NULL);

    take_screen(&terminal);
    struct fault fault;
    uint64_t due_ms = clock_ms() + REFRESH_MS;
    for (;;) {
        draw(view);
        const uint64_t now_ms = clock_ms();
        if (!wait_for_user(&terminal, due_ms > now_ms ? (int)(due_ms - now_ms) : 0))
            break;
        if (clock_ms() >= due_ms) {
            view->trouble = refresh(view, control, &fault) ? NULL : fault.message;
            due_ms = clock_ms() + REFRESH_MS;
        }
    }
    view->trouble = NULL;
    give_back_screen(&terminal);
}

/* For a pipe: one screen of plain text, after long enough to have rates. */
static bool print_once(struct view *view, const char *control, struct fault *fault)
{
    clock_sleep_ms(REFRESH_MS);
    if (!refresh(view, control, fault))
        return false;
    view->columns = 100;
    view->rows = 10000;
    view_print(stdout, view);
    return true;
}

int top_main(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "covey top",
        .about =
            "Watch members, witnesses, singletons, message rates and events. Press q to quit.\n"
            "In a narrow terminal, W marks a witness and C the coordinator. Into a pipe, it\n"
            "prints one screen.",
        .flags = {&control_flag}};
    const char *values[FLAGS_MAX];
    const int status = flags_collect(&usage, argc, argv, values);
    if (status != FLAGS_PARSED)
        return status;

    struct view view = {.palette = palette_for(STDOUT_FILENO)};
    struct fault fault;
    bool shown = refresh(&view, values[0], &fault);
    if (shown && isatty(STDOUT_FILENO))
        watch(&view, values[0]);
    else if (shown)
        shown = print_once(&view, values[0], &fault);
    sample_free(&view.now);
    sample_free(&view.before);
    json_decref(view.events);
    return shown ? EXIT_SUCCESS : fault_report(&fault, EXIT_FAILURE);
}
