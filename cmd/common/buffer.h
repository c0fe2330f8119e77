/* A queue of bytes. All zero is empty, and an empty one holds no memory. */
#ifndef CMD_COMMON_BUFFER_H
#define CMD_COMMON_BUFFER_H

#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

struct buffer {
    char *block;
    size_t start, end, capacity;
};

size_t buffer_size(const struct buffer *buffer);
char *buffer_data(const struct buffer *buffer);

/* On failure, these two leave the contents as they were. */
bool buffer_append(struct buffer *buffer, const void *data, size_t size);
bool buffer_append_json_line(struct buffer *buffer, const json_t *value);

void buffer_consume(struct buffer *buffer, size_t size);
void buffer_clear(struct buffer *buffer);

/* The size of the first line with its newline, or 0 if it is not complete. */
size_t buffer_line_size(const struct buffer *buffer);

/* One read(2) onto the end, and one send(2) off the front, with their results. */
ssize_t buffer_read(struct buffer *buffer, int fd);
ssize_t buffer_send(struct buffer *buffer, int fd);

#endif
