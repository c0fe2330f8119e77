#include "lib/error.h"

#include <stdarg.h>
#include <stdio.h>

covey_status fail(struct error *error, covey_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return status;
}
