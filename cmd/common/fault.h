/* Why something failed: a code for scripts and a message for people. */
#ifndef CMD_COMMON_FAULT_H
#define CMD_COMMON_FAULT_H

#include <covey.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    EXIT_USAGE = 2
};

struct fault {
    char code[32]; /* a covey_status_name() */
    char message[1024];
};

/* These return false, for `return fault_set(...)`. */
bool fault_set(struct fault *fault, covey_status status, const char *format, ...) PRINTF_LIKE(3);
bool fault_no_memory(struct fault *fault);

/* An I/O error whose message ends with the text for errno. */
bool fault_from_errno(struct fault *fault, const char *format, ...) PRINTF_LIKE(2);

/* Puts "context: " before the message. */
bool fault_within(struct fault *fault, const char *format, ...) PRINTF_LIKE(2);

/* True if a call on `system` returned COVEY_OK; otherwise its error becomes the fault. */
bool succeeded(const covey_system *system, covey_status status, struct fault *fault);

bool fault_is(const struct fault *fault, covey_status status);

/* Writes the message to standard error, and returns `exit_status`. */
int fault_report(const struct fault *fault, int exit_status);

#endif
