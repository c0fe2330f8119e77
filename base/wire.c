#include "base/wire.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 256,
    VARINT_MAX = 10
};

void writer_free(struct writer *writer)
{
    heap_free(writer->heap, writer->data);
    *writer = (struct writer){.heap = writer->heap};
}

void writer_reset(struct writer *writer)
{
    writer->size = 0;
    writer->failed = false;
}

static bool grow(struct writer *writer, size_t extra)
{
    if (extra > SIZE_MAX / 4 - writer->size)
        return false;
    size_t capacity = writer->capacity == 0 ? FIRST_CAPACITY : writer->capacity * 2;
    if (capacity < writer->size + extra)
        capacity = writer->size + extra;
    uint8_t *data = heap_resize(writer->heap, writer->data, capacity);
    if (data == NULL)
        return false;
    writer->data = data;
    writer->capacity = capacity;
    return true;
}

uint8_t *write_space(struct writer *writer, size_t size)
{
    if (writer->failed || (size > writer->capacity - writer->size && !grow(writer, size))) {
        writer->failed = true;
        return NULL;
    }
    writer->size += size;
    return writer->data + writer->size - size;
}

void write_u8(struct writer *writer, uint8_t value)
{
    uint8_t *at = write_space(writer, 1);
    if (at != NULL)
        *at = value;
}

void write_u64(struct writer *writer, uint64_t value)
{
    uint8_t *at = write_space(writer, sizeof value);
    if (at != NULL)
        store_u64(at, value);
}

void write_varint(struct writer *writer, uint64_t value)
{
    uint8_t *at = write_space(writer, VARINT_MAX);
    if (at == NULL)
        return;
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    writer->size = (size_t)(at - writer->data);
}

void write_raw(struct writer *writer, const void *data, size_t size)
{
    uint8_t *at = size == 0 ? NULL : write_space(writer, size);
    if (at != NULL)
        memcpy(at, data, size);
}

void write_blob(struct writer *writer, struct bytes blob)
{
    write_varint(writer, blob.size);
    write_raw(writer, blob.data, blob.size);
}

void reader_fail(struct reader *reader)
{
    reader->failed = true;
    reader->left = 0;
}

struct bytes read_raw(struct reader *reader, size_t size)
{
    if (size > reader->left)
        reader_fail(reader);
    if (reader->failed || size == 0)
        return (struct bytes){NULL, 0};
    const struct bytes raw = {reader->at, size};
    reader->at += size;
    reader->left -= size;
    return raw;
}

uint8_t read_u8(struct reader *reader)
{
    const struct bytes raw = read_raw(reader, 1);
    return raw.size == 0 ? 0 : raw.data[0];
}

uint64_t read_u64(struct reader *reader)
{
    const struct bytes raw = read_raw(reader, sizeof(uint64_t));
    return raw.size == 0 ? 0 : load_u64(raw.data);
}

uint64_t read_varint(struct reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = read_u8(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return reader->failed ? 0 : value;
    }
    reader_fail(reader);
    return 0;
}

uint64_t read_bounded(struct reader *reader, uint64_t max)
{
    const uint64_t value = read_varint(reader);
    if (value <= max)
        return value;
    reader_fail(reader);
    return 0;
}

struct bytes read_blob(struct reader *reader, size_t max_size)
{
    return read_raw(reader, (size_t)read_bounded(reader, max_size));
}
