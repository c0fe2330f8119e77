#include "crdt/log.h"

#include "base/random.h"

void log_init(struct log *log, uint64_t owner)
{
    *log = (struct log){.owner = owner, .finger = &log->claims};
    list_init(&log->claims);
}

static uint64_t seq_at(const struct log *log, struct list *entry)
{
    return entry == &log->claims ? 0 : claim_in_log(entry)->fields.seq;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

struct list *log_seek(struct log *log, uint64_t seq)
{
    struct list *entry = log->claims.prev;
    if (seq_at(log, entry) <= seq)
        return entry;
    if (distance(seq_at(log, log->finger), seq) < seq_at(log, entry) - seq)
        entry = log->finger;
    if (seq < seq_at(log, log->claims.next))
        entry = &log->claims;
    while (seq_at(log, entry) > seq)
        entry = entry->prev;
    while (seq_at(log, entry->next) <= seq)
        entry = entry->next;
    log->finger = entry;
    return entry;
}

void log_unlink(struct log *log, struct claim *claim)
{
    if (log->finger == &claim->in_log)
        log->finger = claim->in_log.prev;
    list_remove(&claim->in_log);
}

void log_advance(struct log *log, uint64_t position, uint64_t target)
{
    log->position = max_u64(log->position, position);
    log->target = max_u64(log->target, target);
    if (log->position >= log->target)
        log->whole = log->position;
}

bool log_rewind(struct log *log)
{
    const bool partial = log->target > log->whole;
    log->position = log->whole;
    log->target = log->whole;
    return partial;
}

uint64_t log_strays_digest(const struct log *log)
{
    uint64_t digest = 0;
    for (struct list *entry = log->claims.prev; seq_at(log, entry) > log->position;
         entry = entry->prev) {
        if (!claim_in_log(entry)->is_superseded)
            digest += mix_u64(seq_at(log, entry));
    }
    return digest;
}
