#include "lib/names/errands.h"

#include <string.h>

#include "lib/names/names.h"

/* A system that sends errands. It keeps its numbers when it rejoins under a new id. */
struct client {
    struct list link;
    struct list errands; /* roughly by number */
    struct directory *directory;
    uint64_t system;
    struct address address;
    uint64_t member;
    uint64_t floor;
    uint64_t heard_at;
};

struct errand {
    struct table_entry by_number;
    struct list in_client;
    struct list in_unreported;
    struct client *client;
    uint64_t number;
    uint64_t deadline;
    struct bid bid;
    bool is_decided;
    uint8_t outcome;
    uint8_t code;
    char *message;   /* or NULL */
    uint8_t bytes[]; /* the name, then the recipe */
};

bool errands_init(struct directory *directory)
{
    struct errands *errands = &directory->errands;
    list_init(&errands->clients);
    list_init(&errands->unreported);
    return table_init(&errands->by_number, directory->node.heap,
                      random_u64(&directory->node.random));
}

static void drop_errand(struct errand *errand)
{
    struct directory *directory = errand->client->directory;
    bid_cancel(&errand->bid);
    table_remove(&directory->errands.by_number, &errand->by_number);
    list_remove(&errand->in_client);
    list_remove(&errand->in_unreported);
    heap_free(directory->node.heap, errand->message);
    heap_free(directory->node.heap, errand);
}

static void drop_client(struct client *client)
{
    LIST_EACH(entry, &client->errands)
        drop_errand(CONTAINER_OF(entry, struct errand, in_client));
    list_remove(&client->link);
    heap_free(client->directory->node.heap, client);
}

void errands_free(struct directory *directory)
{
    LIST_EACH(entry, &directory->errands.clients)
        drop_client(CONTAINER_OF(entry, struct client, link));
    table_free(&directory->errands.by_number);
}

/* ---- The format ---- */

void packet_add_errand(struct node *node, const struct errand_header *header, const struct bid *bid)
{
    struct writer *writer = &node->packet;
    const size_t mark = section_begin(writer, SECTION_ERRAND);
    write_u64(writer, header->member);
    write_varint(writer, header->number);
    write_varint(writer, header->number - header->floor);
    write_varint(writer, header->timeout_ms);
    write_u8(writer, bid->kind == BID_STOP ? 1 : 0);
    write_blob(writer, bid->name);
    write_u64(writer, bid->lineage);
    write_varint(writer, bid->retries_after);
    write_u8(writer, bid->traits);
    write_u8(writer, bid->rotation);
    write_blob(writer, bid->recipe);
    section_end(writer, mark);
}

static struct errand_header read_errand(struct reader *body, struct bid *bid)
{
    struct errand_header header = {.member = read_u64(body)};
    header.number = read_varint(body);
    header.floor = header.number - read_bounded(body, header.number);
    header.timeout_ms = read_bounded(body, COVEY_FOREVER);
    *bid = (struct bid){.kind = read_bounded(body, 1) == 1 ? BID_STOP : BID_SPAWN};
    bid->name = read_blob(body, NAME_SIZE_MAX);
    bid->lineage = read_u64(body);
    bid->retries_after = read_varint(body);
    bid->traits = read_u8(body);
    bid->rotation = (uint8_t)read_bounded(body, ROTATIONS);
    bid->recipe = read_blob(body, RECIPE_SIZE_MAX);
    if (!name_is_valid(bid->name))
        reader_fail(body);
    return header;
}

/* The head goes first, so the caller can use the name as soon as its call returns. */
static void packet_add_outcome(struct node *node, const struct errand *errand)
{
    const struct claim *head = registry_head(&node->registry, errand->bid.id);
    if (head != NULL)
        packet_add_claim(node, head);
    const char *message = errand->message == NULL ? "" : errand->message;
    const size_t mark = section_begin(&node->packet, SECTION_ERRAND_DONE);
    write_varint(&node->packet, errand->number);
    write_u64(&node->packet, errand->bid.lineage);
    write_u8(&node->packet, errand->outcome);
    write_u8(&node->packet, errand->code);
    write_blob(&node->packet, bytes_of_text(message));
    section_end(&node->packet, mark);
}

/* ---- Running errands ---- */

static void on_decided(struct bid *bid, const struct bid_result *result)
{
    struct errand *errand = CONTAINER_OF(bid, struct errand, bid);
    struct directory *directory = errand->client->directory;
    errand->is_decided = true;
    errand->outcome = (uint8_t)result->outcome;
    errand->code = result->code;
    if (result->outcome == BID_FAILED)
        errand->message =
            heap_copy(directory->node.heap, result->message, strlen(result->message) + 1);
    list_move(&directory->errands.unreported, &errand->in_unreported);
    directory->node.is_dirty = true;
}

struct bid_result errands_vet(struct directory *directory, const struct bid *bid)
{
    const struct node *node = &directory->node;
    if (!node_may_claim(node))
        return (struct bid_result){.outcome = BID_ELSEWHERE, .message = ""};
    if (bid->kind == BID_SPAWN && !directory_is_taken(directory, bid->id) &&
        !directory->actors.has_class(directory->actors.context,
                                     recipe_parse(bid->recipe, bid->traits).class_name))
        return (struct bid_result){
            .outcome = BID_FAILED, .code = COVEY_NOT_REGISTERED, .message = ""};
    return (struct bid_result){.outcome = BID_DONE, .message = ""};
}

static struct client *client_for(struct directory *directory, const struct member *sender)
{
    const uint64_t system = member_id(sender) & ~MEMBER_REJOINS_MASK;
    LIST_EACH(entry, &directory->errands.clients) {
        if (CONTAINER_OF(entry, struct client, link)->system == system)
            return CONTAINER_OF(entry, struct client, link);
    }
    struct client *client = heap_alloc(directory->node.heap, sizeof *client);
    if (client == NULL)
        return NULL;
    *client = (struct client){.directory = directory, .system = system, .address = sender->address};
    list_init(&client->errands);
    list_insert_after(&directory->errands.clients, &client->link);
    return client;
}

static uint64_t key_of(const struct client *client, uint64_t number)
{
    return mix_u64(client->system) + number;
}

static struct errand *find_errand(const struct client *client, uint64_t number)
{
    for (struct table_entry *entry =
             table_find(&client->directory->errands.by_number, key_of(client, number));
         entry != NULL; entry = table_find_next(entry)) {
        if (CONTAINER_OF(entry, struct errand, by_number)->client == client)
            return CONTAINER_OF(entry, struct errand, by_number);
    }
    return NULL;
}

/* Without memory or room the errand is ignored, and its caller repeats it or times out. */
static void begin_errand(struct client *client, const struct errand_header *header,
                         const struct bid *bid)
{
    struct directory *directory = client->directory;
    struct node *node = &directory->node;
    struct errand *errand =
        directory->errands.by_number.count >= directory->max_calls
            ? NULL
            : heap_alloc(node->heap, sizeof *errand + bid->name.size + bid->recipe.size);
    if (errand == NULL)
        return;
    *errand = (struct errand){.client = client,
                              .number = header->number,
                              .deadline = node->now + header->timeout_ms * MILLISECOND,
                              .bid = *bid};
    errand->bid.name = bytes_copy(errand->bytes, bid->name);
    errand->bid.recipe = bytes_copy(errand->bytes + bid->name.size, bid->recipe);
    errand->bid.id = name_id_of(bid->name);
    errand->bid.decided = on_decided;
    table_insert(&directory->errands.by_number, &errand->by_number, key_of(client, header->number));
    list_append(&client->errands, &errand->in_client);
    list_init(&errand->in_unreported);

    struct bid_result refusal = errands_vet(directory, &errand->bid);
    if (refusal.outcome == BID_DONE && !bid_place(node, &errand->bid))
        refusal.outcome = BID_NO_MEMORY;
    if (refusal.outcome != BID_DONE)
        on_decided(&errand->bid, &refusal);
}

void errands_on_request(struct directory *directory, const struct inbound *inbound,
                        struct reader *body)
{
    struct bid bid;
    const struct errand_header header = read_errand(body, &bid);
    if (body->failed || inbound->sender->gone || header.member != member_id(directory->node.self))
        return;
    struct client *client = client_for(directory, inbound->sender);
    if (client == NULL)
        return;
    client->member = member_id(inbound->sender);
    client->heard_at = directory->node.now;
    client->floor = max_u64(client->floor, header.floor);
    LIST_EACH(entry, &client->errands) {
        struct errand *errand = CONTAINER_OF(entry, struct errand, in_client);
        if (errand->number >= client->floor)
            break;
        drop_errand(errand);
    }
    struct errand *errand = find_errand(client, header.number);
    if (errand == NULL && header.number >= client->floor)
        begin_errand(client, &header, &bid);
    else if (errand != NULL && errand->is_decided)
        list_move(&directory->errands.unreported, &errand->in_unreported);
}

static void report_to(struct directory *directory, const struct client *client)
{
    struct node *node = &directory->node;
    packet_begin(node, members_find(node, client->member));
    packet_add_member(node, node->self);
    node->packet_owner = node->self;
    LIST_EACH(entry, &directory->errands.unreported) {
        struct errand *errand = CONTAINER_OF(entry, struct errand, in_unreported);
        if (errand->client != client)
            continue;
        packet_add_outcome(node, errand);
        list_remove(entry);
        if (node->packet.size >= node->settings.chunk_bytes)
            break;
    }
    packet_send(node, &client->address);
}

/* A caller that has given up, or is gone, wants nothing built. One that is silent for the whole
 * retention has no errand on its way either. */
static void sweep(struct directory *directory)
{
    const struct node *node = &directory->node;
    LIST_EACH(each_client, &directory->errands.clients) {
        struct client *client = CONTAINER_OF(each_client, struct client, link);
        if (node->now > client->heard_at + RETENTION_TICKS * node->lease) {
            drop_client(client);
            continue;
        }
        const struct member *caller = members_find(node, client->member);
        const bool is_waiting = caller != NULL && member_is_present(caller);
        LIST_EACH(entry, &client->errands) {
            struct errand *errand = CONTAINER_OF(entry, struct errand, in_client);
            if (errand->is_decided || (is_waiting && node->now < errand->deadline))
                continue;
            bid_cancel(&errand->bid);
            errand->is_decided = true;
            errand->outcome = BID_ELSEWHERE;
        }
    }
}

void errands_step(struct directory *directory)
{
    struct errands *errands = &directory->errands;
    struct node *node = &directory->node;
    while (!list_is_empty(&errands->unreported))
        report_to(directory,
                  CONTAINER_OF(errands->unreported.next, struct errand, in_unreported)->client);
    if (node->now >= errands->next_sweep) {
        sweep(directory);
        errands->next_sweep = node->now + node->lease / 8;
    }
}
