/* A status together with the words that name its cause. */
#ifndef LIB_ERROR_H
#define LIB_ERROR_H

#include <covey.h>

struct error {
    char text[COVEY_ERROR_TEXT_SIZE];
};

/* Formats the cause and returns `status`, for `return fail(error, ...)`. */
__attribute__((format(printf, 3, 4))) covey_status fail(struct error *error, covey_status status,
                                                        const char *format, ...);

#endif
