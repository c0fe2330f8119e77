/* In the inbox a letter's `note` is its enum order, and its `sender` is its target. */
#include "lib/system/threads.h"

#include <errno.h>
#include <time.h>

#include "lib/mail/send.h"
#include "lib/system/call.h"

enum order {
    ORDER_TELL,
    ORDER_ASK, /* the data is a pointer to a struct question */
    ORDER_RUN  /* the data is a struct task */
};

struct task {
    void (*run)(covey_system *system, void *context);
    void *context;
};

/* Whichever of the asker and the loop is last to be done with it frees it. */
struct question {
    pthread_cond_t answered;
    covey_reply_buffer *reply;
    covey_status status;
    bool half_done;
    uint32_t timeout_ms;
    uint32_t tag;
    size_t size;
    uint8_t data[];
};

/* Threads are refused for a target that is behind, so that what they were promised is not lost. */
struct full_target {
    struct list link;
    covey_ref target;
};

void inbox_init(struct inbox *inbox, const struct heap *heap)
{
    *inbox = (struct inbox){.lock = PTHREAD_MUTEX_INITIALIZER, .chunks = {.heap = heap}};
    list_init(&inbox->full_targets);
}

void inbox_free(struct inbox *inbox)
{
    pthread_mutex_destroy(&inbox->lock);
}

static bool is_full_target(const struct inbox *inbox, covey_ref target)
{
    LIST_EACH(link, &inbox->full_targets) {
        if (ref_equal(CONTAINER_OF(link, struct full_target, link)->target, target))
            return true;
    }
    return false;
}

/* The lock must be held. */
static covey_status post_locked(covey_system *system, const struct letter *letter)
{
    struct inbox *inbox = &system->inbox;
    if (inbox->closed)
        return COVEY_SHUTTING_DOWN;
    if (is_backlog_full(system, &inbox->letters, letter->size) ||
        is_full_target(inbox, letter->sender))
        return COVEY_MAILBOX_FULL;
    if (!letters_push(&inbox->letters, &inbox->chunks, letter))
        return COVEY_NO_MEMORY;
    if (inbox->letters.length == 1) {
        atomic_store(&inbox->has_mail, true);
        io_wake(system->io);
    }
    return COVEY_OK;
}

static covey_status post(covey_system *system, const struct letter *letter)
{
    pthread_mutex_lock(&system->inbox.lock);
    const covey_status status = post_locked(system, letter);
    pthread_mutex_unlock(&system->inbox.lock);
    return status;
}

covey_status covey_thread_tell(covey_system *system, covey_ref target, uint32_t tag,
                               const void *data, size_t size)
{
    const covey_status status = payload_status(system, tag, data, size);
    if (status != COVEY_OK || ref_is_nobody(target))
        return status != COVEY_OK ? status : COVEY_NOT_FOUND;
    return post(system, &(struct letter){.tag = tag,
                                         .size = (uint32_t)size,
                                         .note = ORDER_TELL,
                                         .sender = target,
                                         .data = data});
}

covey_status covey_thread_run(covey_system *system, void (*task)(covey_system *, void *context),
                              void *context)
{
    if (task == NULL)
        return COVEY_INVALID_ARGUMENT;
    const struct task order = {task, context};
    return post(system, &(struct letter){.size = sizeof order, .note = ORDER_RUN, .data = &order});
}

static struct question *new_question(covey_system *system, const covey_payload *message)
{
    struct question *question = heap_alloc(&system->heap, sizeof *question + message->size);
    if (question == NULL)
        return NULL;
    *question = (struct question){.tag = message->tag, .size = message->size};
    if (message->size != 0)
        memcpy(question->data, message->data, message->size);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&question->answered, &attributes);
    pthread_condattr_destroy(&attributes);
    return question;
}

/* The lock must be held. */
static void let_go(covey_system *system, struct question *question)
{
    if (!question->half_done) {
        question->half_done = true;
        return;
    }
    pthread_cond_destroy(&question->answered);
    heap_free(&system->heap, question);
}

/* The asker keeps its own time, because the loop may be stuck or not running at all. */
static covey_status await_answer(struct inbox *inbox, struct question *question)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    const uint64_t wait = (uint64_t)deadline.tv_nsec + question->timeout_ms * MILLISECOND;
    deadline.tv_sec += (time_t)(wait / SECOND);
    deadline.tv_nsec = (long)(wait % SECOND);
    while (!question->half_done) {
        if (question->timeout_ms == COVEY_FOREVER)
            pthread_cond_wait(&question->answered, &inbox->lock);
        else if (pthread_cond_timedwait(&question->answered, &inbox->lock, &deadline) == ETIMEDOUT)
            break;
    }
    return question->half_done ? question->status : COVEY_TIMEOUT;
}

covey_status covey_thread_ask(covey_system *system, covey_ref target, const covey_payload *message,
                              uint32_t timeout_ms, covey_reply_buffer *reply)
{
    message = payload_or_empty(message);
    covey_status status = payload_status(system, message->tag, message->data, message->size);
    if (status != COVEY_OK)
        return status;
    struct question *question = new_question(system, message);
    if (question == NULL)
        return COVEY_NO_MEMORY;
    question->reply = reply;
    question->timeout_ms = or_default(timeout_ms, DEFAULT_TIMEOUT_MS);
    const struct letter letter = {
        .size = sizeof(void *), .note = ORDER_ASK, .sender = target, .data = &question};

    struct inbox *inbox = &system->inbox;
    pthread_mutex_lock(&inbox->lock);
    const bool on_loop =
        inbox->has_loop_thread && pthread_equal(inbox->loop_thread, pthread_self());
    status = on_loop && !inbox->closed ? COVEY_REFUSED : post_locked(system, &letter);
    if (status == COVEY_OK)
        status = await_answer(inbox, question);
    else
        question->half_done = true;
    let_go(system, question);
    pthread_mutex_unlock(&inbox->lock);
    return status;
}

static covey_status fill_reply(covey_reply_buffer *buffer, const covey_payload *reply)
{
    buffer->tag = reply->tag;
    buffer->size = reply->size;
    if (reply->size > buffer->capacity)
        return COVEY_TOO_LARGE;
    if (reply->size != 0)
        memcpy(buffer->data, reply->data, reply->size);
    return COVEY_OK;
}

static void answer(covey_system *system, const covey_result *result, void *context)
{
    struct question *question = context;
    pthread_mutex_lock(&system->inbox.lock);
    question->status = result->status;
    if (!question->half_done && result->status == COVEY_OK && question->reply != NULL)
        question->status = fill_reply(question->reply, &result->reply);
    pthread_cond_signal(&question->answered);
    let_go(system, question);
    pthread_mutex_unlock(&system->inbox.lock);
}

static void ask(covey_system *system, covey_ref target, struct question *question)
{
    const covey_status status = covey_ask(system, target, question->tag, question->data,
                                          question->size, question->timeout_ms, answer, question);
    if (status != COVEY_OK)
        answer(system, &(covey_result){.status = status}, question);
}

static void unmark_full(covey_system *system, const covey_result *result, void *context)
{
    (void)result;
    struct full_target *full = context;
    pthread_mutex_lock(&system->inbox.lock);
    list_remove(&full->link);
    pthread_mutex_unlock(&system->inbox.lock);
    heap_free(&system->heap, full);
}

static bool mark_full(covey_system *system, covey_ref target)
{
    if (is_full_target(&system->inbox, target))
        return true;
    struct full_target *full = heap_alloc(&system->heap, sizeof *full);
    if (full == NULL || covey_when_writable(system, target, unmark_full, full) != COVEY_OK) {
        heap_free(&system->heap, full);
        return false;
    }
    full->target = target;
    pthread_mutex_lock(&system->inbox.lock);
    list_append(&system->inbox.full_targets, &full->link);
    pthread_mutex_unlock(&system->inbox.lock);
    return true;
}

static void tell(covey_system *system, const struct letter *order)
{
    const covey_ref target = order->sender;
    const struct letter letter = {.tag = order->tag, .size = order->size, .data = order->data};
    covey_status status = mail_send(system, target, &letter, WITHIN_LIMITS);
    if (status == COVEY_MAILBOX_FULL && mark_full(system, target))
        status = mail_send(system, target, &letter, PAST_LIMITS);
    if (status != COVEY_OK)
        mail_drop(system, target, &letter, status, system->error.text);
}

static void carry_out(covey_system *system, const struct letter *order)
{
    if (order->note == ORDER_TELL) {
        tell(system, order);
    } else if (order->note == ORDER_ASK) {
        ask(system, order->sender, *(struct question *const *)order->data);
    } else {
        const struct task *task = order->data;
        task->run(system, task->context);
    }
}

static void collect(struct inbox *inbox, bool for_the_last_time)
{
    pthread_mutex_lock(&inbox->lock);
    inbox->loop_thread = pthread_self();
    inbox->has_loop_thread = true;
    inbox->closed = for_the_last_time;
    letters_splice(&inbox->taken, &inbox->letters);
    atomic_store(&inbox->has_mail, false);
    pthread_mutex_unlock(&inbox->lock);
}

void inbox_collect(covey_system *system)
{
    struct inbox *inbox = &system->inbox;
    if ((inbox->taken.length == 0 && atomic_load(&inbox->has_mail)) || !inbox->has_loop_thread ||
        !pthread_equal(inbox->loop_thread, pthread_self()))
        collect(inbox, false);
}

void inbox_work(covey_system *system)
{
    struct letters *orders = &system->inbox.taken;
    struct chunk_pool no_pool = {.heap = &system->heap};
    while (orders->length != 0 && system->budget != 0) {
        struct letter order;
        letters_peek(orders, &order);
        carry_out(system, &order);
        letters_pop(orders, &no_pool, &order);
        system_spend(system);
    }
}

void inbox_close(covey_system *system)
{
    collect(&system->inbox, true);
}
