#include "cmd/common/buffer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_SIZE = 16 * 1024
};

size_t buffer_size(const struct buffer *buffer)
{
    return buffer->end - buffer->start;
}

char *buffer_data(const struct buffer *buffer)
{
    return buffer->block + buffer->start;
}

static bool make_room(struct buffer *buffer, size_t extra)
{
    if (buffer->block && buffer->capacity - buffer->end >= extra)
        return true;
    const size_t size = buffer_size(buffer);
    const size_t capacity = 2 * size + extra + 256;
    char *block = malloc(capacity);
    if (!block)
        return false;
    if (buffer->block)
        memcpy(block, buffer_data(buffer), size);
    free(buffer->block);
    *buffer = (struct buffer){.block = block, .end = size, .capacity = capacity};
    return true;
}

bool buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (!make_room(buffer, size))
        return false;
    if (size > 0)
        memcpy(buffer->block + buffer->end, data, size);
    buffer->end += size;
    return true;
}

static int append_piece(const char *piece, size_t size, void *buffer)
{
    return buffer_append(buffer, piece, size) ? 0 : -1;
}

bool buffer_append_json_line(struct buffer *buffer, const json_t *value)
{
    const size_t size = buffer_size(buffer);
    if (value && json_dump_callback(value, append_piece, buffer, JSON_COMPACT) == 0 &&
        buffer_append(buffer, "\n", 1))
        return true;
    buffer->end = buffer->start + size;
    return false;
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    buffer->start += size;
    if (buffer->start == buffer->end)
        buffer_clear(buffer);
}

void buffer_clear(struct buffer *buffer)
{
    free(buffer->block);
    *buffer = (struct buffer){0};
}

size_t buffer_line_size(const struct buffer *buffer)
{
    if (!buffer->block)
        return 0;
    const char *newline = memchr(buffer_data(buffer), '\n', buffer_size(buffer));
    return newline ? (size_t)(newline - buffer_data(buffer)) + 1 : 0;
}

ssize_t buffer_read(struct buffer *buffer, int fd)
{
    if (!make_room(buffer, READ_SIZE))
        return -1;
    const ssize_t size = read(fd, buffer->block + buffer->end, READ_SIZE);
    if (size > 0)
        buffer->end += (size_t)size;
    return size;
}

ssize_t buffer_send(struct buffer *buffer, int fd)
{
    const ssize_t size = send(fd, buffer_data(buffer), buffer_size(buffer), MSG_NOSIGNAL);
    if (size > 0)
        buffer_consume(buffer, (size_t)size);
    return size;
}
