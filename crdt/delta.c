#include "crdt/delta.h"

static void write_claim(struct writer *writer, const struct registry *registry,
                        const struct claim *claim)
{

    const struct claim_record record = registry_record(registry, claim);
    write_claim_record(writer, &record);
}

bool write_delta(struct writer *writer, const struct registry *registry, struct log *log,
                 uint64_t since, struct delta_budget budget)
{
    since = min_u64(since, log->position);
    write_varint(writer, since);
    write_varint(writer, log->target);
    const size_t end_offset = writer->size;
    write_u64(writer, log->position);

    struct list *const strays = log_seek(log, log->position)->next;
    struct list *entry = log_seek(log, since)->next;
    for (uint64_t end = since; entry != strays; entry = entry->next) {
        const struct claim *claim = claim_in_log(entry);
        if (writer->size + claim_wire_size(claim) > budget.limit &&
            (budget.strict || end > since)) {
            if (!writer->failed)
                store_u64(writer->data + end_offset, end);
            break;
        }
        write_claim(writer, registry, claim);
        end = claim->fields.seq;
    }
    const bool complete = entry == strays;
    log->finger = entry->prev;

    /* A stray may have moved out of the part just written, so strays go with every chunk. */
    for (entry = strays; entry != &log->claims; entry = entry->next)
        write_claim(writer, registry, claim_in_log(entry));
    return complete;
}

enum delta_outcome delta_merge(struct registry *registry, struct log *log, struct reader *reader)
{
    const uint64_t since = read_varint(reader);
    const uint64_t target = read_varint(reader);
    const uint64_t end = read_u64(reader);
    if (since > end || end > target)
        reader_fail(reader);
    if (reader->failed)
        return DELTA_FAILED;
    if (since > log->position)
        return DELTA_GAP;
    while (reader->left > 0) {
        const struct claim_record record = read_claim_record(reader);
        if (reader->failed)
            return DELTA_FAILED;
        if (record.fields.seq > log->position && !registry_merge(registry, log, &record))
            return DELTA_FAILED;
    }
    if (end > log->position)
        log_advance(log, end, target);
    return DELTA_MERGED;
}
