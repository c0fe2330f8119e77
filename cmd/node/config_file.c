#include "cmd/node/config_file.h"

#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/common/text.h"

struct reading {
    FILE *file;
    config_handler *handle;
    void *context;
    struct fault *fault;
    int line;
    bool failed;
};

static bool skip_if_next(FILE *file, int wanted)
{
    const int next = getc(file);
    if (next != wanted)
        ungetc(next, file);
    return next == wanted;
}

/* Every kind of line end is '\n', and a no-break space, as pasted from a web page, is ' '. */
static int next_character(FILE *file)
{
    const int character = getc(file);
    if (character == '\r') {
        skip_if_next(file, '\n');
        return '\n';
    }
    return character == 0xc2 && skip_if_next(file, 0xa0) ? ' ' : character;
}

/* Stands in for fgets(), which would hand inih a long line in pieces. It drops indentation, which
 * inih would take to continue the value above, and comments, which inih knows only after ';'. */
static char *read_line(char *line, int capacity, void *context)
{
    struct reading *reading = context;
    if (reading->failed || feof(reading->file) || ferror(reading->file))
        return NULL;
    reading->line++;
    int size = 0;
    bool in_comment = false;
    for (int c; !reading->failed && (c = next_character(reading->file)) != EOF && c != '\n';) {
        in_comment |=
            (c == '#' || c == ';') && (size == 0 || isblank((unsigned char)line[size - 1]));
        if (c == '\0')
            reading->failed = !fault_set(reading->fault, COVEY_INVALID_ARGUMENT,
                                         "this is not plain text; save the file as UTF-8");
        else if (in_comment || (size == 0 && isblank(c)))
            continue;
        else if (size + 2 >= capacity)
            reading->failed = !fault_set(reading->fault, COVEY_TOO_LARGE,
                                         "the line is longer than %d bytes; for a long list, "
                                         "repeat the key",
                                         size);
        else
            line[size++] = (char)c;
    }
    line[size] = '\0';
    return reading->failed ? NULL : line;
}

static bool unquote(char **value, struct fault *fault)
{
    char *text = *value;
    if (text[0] != '"' && text[0] != '\'')
        return true;
    char *closing = strchr(text + 1, text[0]);
    if (!closing || closing[1] != '\0')
        return fault_set(fault, COVEY_INVALID_ARGUMENT, "the quotes do not enclose the value %s",
                         text);
    *closing = '\0';
    *value = text + 1;
    return true;
}

static bool pass_on(const struct reading *reading, const char *section, char *key, char *value)
{
    if (section[0] != '\0' && text_to_choice(section, "node|covey", NULL) < 0)
        return fault_set(reading->fault, COVEY_INVALID_ARGUMENT,
                         "'%s' is under the unknown section [%s]; use [node] or none", key,
                         section);
    for (char *c = key; *c; c++)
        *c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
    return unquote(&value, reading->fault) &&
           reading->handle(reading->context, key, value, reading->fault);
}

static int take_entry(void *context, const char *section, const char *name, const char *value)
{
    struct reading *reading = context;
    char *key = strdup(name);
    char *text = strdup(value);
    reading->failed =
        !(key && text ? pass_on(reading, section, key, text) : fault_no_memory(reading->fault));
    free(key);
    free(text);
    return !reading->failed;
}

static bool parse(struct reading *reading, const char *path)
{
#ifdef HAVE_INI_MAX_LINE
    ini_max_line = 16 * 1024; /* Elsewhere it is fixed when inih is built. */
#endif
    const int bad_line = ini_parse_stream(read_line, reading, take_entry, reading);
    if (ferror(reading->file) || bad_line < 0)
        return fault_from_errno(reading->fault, "cannot read %s", path);
    if (bad_line > 0 && (!reading->failed || bad_line < reading->line))
        return fault_set(reading->fault, COVEY_INVALID_ARGUMENT, "%s:%d: expected 'key = value'",
                         path, bad_line);
    return !reading->failed || fault_within(reading->fault, "%s:%d", path, reading->line);
}

bool config_file_read(const char *path, config_handler *handle, void *context, struct fault *fault)
{
    struct reading reading = {
        .file = fopen(path, "re"), .handle = handle, .context = context, .fault = fault};
    if (!reading.file)
        return fault_from_errno(fault, "cannot read %s", path);
    const bool parsed = parse(&reading, path);
    fclose(reading.file);
    return parsed;
}
