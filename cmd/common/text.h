/* Other people's text on its way into a terminal or JSON, and words on their way into values. */
#ifndef CMD_COMMON_TEXT_H
#define CMD_COMMON_TEXT_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "cmd/common/fault.h"

/* Writes `size` bytes with control characters spelled \xNN, so that they can neither steer a
 * terminal nor forge a line. Those in `allowed` pass. */
void text_write(FILE *out, const char *text, size_t size, const char *allowed);
void text_print(FILE *out, const char *text);

/* A JSON string of any bytes. If they are not UTF-8, those outside ASCII are spelled \xNN. */
json_t *text_to_json(const char *text, size_t size);
json_t *string_to_json(const char *text);

/* The string at `key`, or "". */
const char *text_at(const json_t *object, const char *key);
bool true_at(const json_t *object, const char *key);
long long integer_at(const json_t *object, const char *key);

/* Removes the blanks at both ends, in place. */
char *text_trim(char *text);

bool text_to_number(const char *text, uint32_t least, uint32_t most, uint32_t *number,
                    struct fault *fault);

/* Finds `word` among choices written "a|b|c", whatever its letter case. `fault` may be NULL.
 * Returns its position, or -1. */
int text_to_choice(const char *word, const char *choices, struct fault *fault);

bool text_check_name(const char *name, struct fault *fault);

/* Checks the shape "host:port" or "[host]:port". The library judges the host. */
bool text_to_port(const char *address, uint32_t *port, struct fault *fault);

struct palette {
    const char *bold, *dim, *good, *warning, *bad, *plain;
};

/* Empty strings, unless `fd` is a terminal whose user wants colour. */
const struct palette *palette_for(int fd);

#endif
