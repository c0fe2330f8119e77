#include "cmd/common/fault.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cmd/common/text.h"

static void set_code(struct fault *fault, covey_status status)
{
    snprintf(fault->code, sizeof fault->code, "%s", covey_status_name(status));
}

static void add_cause(struct fault *fault, const char *cause)
{
    const size_t used = strlen(fault->message);
    snprintf(fault->message + used, sizeof fault->message - used, ": %s", cause);
}

bool fault_set(struct fault *fault, covey_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    set_code(fault, status);
    return false;
}

bool fault_no_memory(struct fault *fault)
{
    return fault_set(fault, COVEY_NO_MEMORY, "out of memory");
}

bool fault_from_errno(struct fault *fault, const char *format, ...)
{
    const int error = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    add_cause(fault, strerror(error));
    set_code(fault, COVEY_IO_ERROR);
    return false;
}

bool fault_within(struct fault *fault, const char *format, ...)
{
    const struct fault cause = *fault;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    add_cause(fault, cause.message);
    return false;
}

bool succeeded(const covey_system *system, covey_status status, struct fault *fault)
{
    return status == COVEY_OK || fault_set(fault, status, "%s", covey_last_error(system));
}

bool fault_is(const struct fault *fault, covey_status status)
{
    return strcmp(fault->code, covey_status_name(status)) == 0;
}

int fault_report(const struct fault *fault, int exit_status)
{
    fprintf(stderr, "%s: ", program_invocation_short_name);
    text_print(stderr, fault->message);
    fputc('\n', stderr);
    return exit_status;
}
