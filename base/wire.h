/* Reading and writing wire formats: little-endian integers, LEB128 varints, sized blobs.
 * Failure is sticky in both directions, so a caller checks once, at the end. */
#ifndef BASE_WIRE_H
#define BASE_WIRE_H

#include <stdbool.h>

#include "base/heap.h"
#include "base/util.h"

/* Compilers turn each of these into one load or store. */
static inline uint32_t load_u32(const uint8_t *at)
{
    return (uint32_t)at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static inline uint64_t load_u64(const uint8_t *at)
{
    return load_u32(at) | (uint64_t)load_u32(at + 4) << 32;
}

static inline void store_u32(uint8_t *at, uint32_t value)
{
    at[0] = (uint8_t)value;
    at[1] = (uint8_t)(value >> 8);
    at[2] = (uint8_t)(value >> 16);
    at[3] = (uint8_t)(value >> 24);
}

static inline void store_u64(uint8_t *at, uint64_t value)
{
    store_u32(at, (uint32_t)value);
    store_u32(at + 4, (uint32_t)(value >> 32));
}

/* A growing buffer. Start it as {.heap = heap}. */
struct writer {
    const struct heap *heap;
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed; /* memory ran out */
};

void writer_free(struct writer *writer);

/* Empties the buffer and clears its failure, keeping the memory. */
void writer_reset(struct writer *writer);

static inline struct bytes writer_bytes(const struct writer *writer)
{
    return (struct bytes){writer->data, writer->size};
}

/* Appends `size` bytes for the caller to fill, or returns NULL. `size` must not be 0. */
uint8_t *write_space(struct writer *writer, size_t size);
void write_u8(struct writer *writer, uint8_t value);
void write_u64(struct writer *writer, uint64_t value);
void write_varint(struct writer *writer, uint64_t value);
void write_raw(struct writer *writer, const void *data, size_t size);
void write_blob(struct writer *writer, struct bytes blob);

/* After a failure, every read gives zero or nothing. */
struct reader {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct reader reader_of(struct bytes bytes)
{
    return (struct reader){bytes.data, bytes.size, false};
}

void reader_fail(struct reader *reader);
uint8_t read_u8(struct reader *reader);
uint64_t read_u64(struct reader *reader);
uint64_t read_varint(struct reader *reader);

/* A varint; fails if it exceeds `max`. */
uint64_t read_bounded(struct reader *reader, uint64_t max);

/* These borrow from the input. */
struct bytes read_raw(struct reader *reader, size_t size);
struct bytes read_blob(struct reader *reader, size_t max_size);

#endif
