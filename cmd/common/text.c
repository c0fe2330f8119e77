#include "cmd/common/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How many bytes at `text` encode a C0 or C1 control character. */
static size_t control_size(const unsigned char *text, size_t size)
{
    if (text[0] < 0x20 || text[0] == 0x7f)
        return 1;
    return text[0] == 0xc2 && size > 1 && text[1] >= 0x80 && text[1] < 0xa0 ? 2 : 0;
}

void text_write(FILE *out, const char *text, size_t size, const char *allowed)
{
    const unsigned char *bytes = (const unsigned char *)text;
    size_t to_escape = 0;
    for (size_t i = 0; i < size; i++) {
        if (to_escape == 0 && (bytes[i] == '\0' || !strchr(allowed, bytes[i])))
            to_escape = control_size(bytes + i, size - i);
        if (to_escape > 0) {
            fprintf(out, "\\x%02x", bytes[i]);
            to_escape--;
        } else {
            fputc(bytes[i], out);
        }
    }
}

void text_print(FILE *out, const char *text)
{
    text_write(out, text, strlen(text), "");
}

json_t *text_to_json(const char *text, size_t size)
{
    json_t *string = json_stringn(size > 0 ? text : "", size);
    if (string)
        return string;

    enum {
        ESCAPE_SIZE = sizeof "\\xNN"
    };
    char *escaped = calloc(size + 1, ESCAPE_SIZE);
    if (!escaped)
        return NULL;
    size_t used = 0;
    for (size_t i = 0; i < size; i++) {
        const unsigned char byte = (unsigned char)text[i];
        used += (size_t)snprintf(escaped + used, ESCAPE_SIZE, byte < 0x80 ? "%c" : "\\x%02x", byte);
    }
    string = json_stringn(escaped, used);
    free(escaped);
    return string;
}

json_t *string_to_json(const char *text)
{
    return text_to_json(text, strlen(text));
}

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool true_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

long long integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

char *text_trim(char *text)
{
    text += strspn(text, " \t");
    size_t size = strlen(text);
    while (size > 0 && strchr(" \t", text[size - 1]))
        text[--size] = '\0';
    return text;
}

bool text_to_number(const char *text, uint32_t least, uint32_t most, uint32_t *number,
                    struct fault *fault)
{
    const bool digits = text[0] != '\0' && text[strspn(text, "0123456789")] == '\0';
    const unsigned long long value = strtoull(text, NULL, 10); /* saturates */
    if (!digits || value < least || value > most)
        return fault_set(fault, COVEY_INVALID_ARGUMENT,
                         "'%s' is not a whole number from %" PRIu32 " to %" PRIu32, text, least,
                         most);
    *number = (uint32_t)value;
    return true;
}

int text_to_choice(const char *word, const char *choices, struct fault *fault)
{
    const char *choice = choices;
    for (int position = 0; *choice; position++) {
        const size_t size = strcspn(choice, "|");
        if (strlen(word) == size && strncasecmp(word, choice, size) == 0)
            return position;
        choice += size + (choice[size] == '|');
    }
    if (fault)
        fault_set(fault, COVEY_INVALID_ARGUMENT, "'%s' is not one of %s", word, choices);
    return -1;
}

bool text_check_name(const char *name, struct fault *fault)
{
    return !covey_ref_is_nobody(covey_named(name)) ||
           fault_set(fault, COVEY_INVALID_NAME,
                     "'%.300s' is not a name: 1 to %d bytes, a letter or digit and then letters, "
                     "digits, '-', '_' or '.'",
                     name, COVEY_NAME_MAX);
}

bool text_to_port(const char *address, uint32_t *port, struct fault *fault)
{
    const char *colon = strrchr(address, ':');
    if (address[0] != '[' && colon != strchr(address, ':') && !strpbrk(address, " \t/"))
        return fault_set(
            fault, COVEY_INVALID_ARGUMENT,
            "'%s' is not HOST:PORT; an IPv6 address goes in brackets, as in [::1]:7400", address);
    if (!colon || colon == address || strpbrk(address, " \t/") ||
        (address[0] == '[' && colon[-1] != ']'))
        return fault_set(fault, COVEY_INVALID_ARGUMENT, "'%s' is not HOST:PORT", address);
    return text_to_number(colon + 1, 0, UINT16_MAX, port, fault) ||
           fault_within(fault, "the port of '%s'", address);
}

const struct palette *palette_for(int fd)
{
    static const struct palette none = {"", "", "", "", "", ""};
    static const struct palette ansi = {"\033[1m",  "\033[2m",  "\033[32m",
                                        "\033[33m", "\033[31m", "\033[0m"};
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    const bool wanted = !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0;
    return wanted && isatty(fd) ? &ansi : &none;
}
