/* Blocking work on the thread pool, whose result comes back as mail. */
#include "lib/mail/send.h"
#include "lib/system/call.h"

struct covey_job {
    covey_system *system; /* the pool's thread reads only its heap and limits */
    covey_ref sender;
    covey_ref target;
    covey_work *work;
    covey_status status;
    uint32_t output_tag;
    size_t output_size;
    char *output; /* with a NUL after it */
    covey_payload input;
    _Alignas(8) uint8_t input_data[];
};

covey_status covey_job_output(covey_job *job, uint32_t tag, const void *data, size_t size)
{
    const covey_status status = payload_status(job->system, tag, data, size);
    if (status != COVEY_OK)
        return status;
    char *output = heap_alloc(&job->system->heap, size + 1);
    if (output == NULL)
        return COVEY_NO_MEMORY;
    if (size != 0)
        memcpy(output, data, size);
    output[size] = '\0';
    heap_free(&job->system->heap, job->output);
    job->output = output;
    job->output_tag = tag;
    job->output_size = size;
    return COVEY_OK;
}

covey_status covey_job_fail(covey_job *job, const char *message)
{
    const size_t size = message == NULL ? 0 : strnlen(message, job->system->limits.message_bytes);
    if (covey_job_output(job, 0, message, size) != COVEY_OK)
        job->output_size = 0;
    return COVEY_FAILED;
}

static void run_job(void *context)
{
    covey_job *job = context;
    job->status = job->work(job, &job->input);
}

static void send_result(covey_system *system, const covey_job *job)
{
    struct letter letter = {.tag = job->output_tag,
                            .size = (uint32_t)job->output_size,
                            .sender = job->sender,
                            .data = job->output};
    if (job->status != COVEY_OK) {
        const char *cause = job->output_size != 0 ? job->output : covey_status_name(job->status);
        if (ref_is_reply(job->target)) {
            mail_refuse_reply(system, job->target, job->status, cause);
            return;
        }
        letter.tag = COVEY_TAG_PIPE_FAILED;
        letter.data = cause;
        letter.size = (uint32_t)strlen(cause);
    }
    const covey_status status = mail_send(system, job->target, &letter, PAST_LIMITS);
    if (status != COVEY_OK)
        mail_drop(system, job->target, &letter, status, system->error.text);
}

static void end_job(void *context)
{
    covey_job *job = context;
    covey_system *system = job->system;
    send_result(system, job);
    system->jobs--;
    system_wake(system);
    heap_free(&system->heap, job->output);
    heap_free(&system->heap, job);
}

static covey_status check_job(covey_system *system, covey_ref target, covey_work *work,
                              const covey_payload *input)
{
    if (system->stage >= STAGE_FLUSHING)
        return system_shutting_down(system);
    if (work == NULL)
        return fail(&system->error, COVEY_INVALID_ARGUMENT, "the work is NULL");
    if (ref_is_nobody(target))
        return mail_no_such_actor(system);
    if (system->jobs >= system->limits.calls)
        return fail(&system->error, COVEY_LIMIT_REACHED,
                    "this node has reached its limit of %u piped jobs (limits.calls)",
                    system->limits.calls);
    const covey_status status = check_payload(system, input->tag, input->data, input->size);
    return status != COVEY_OK ? status : mail_check_room(system, target);
}

covey_status covey_pipe_to(covey_system *system, covey_ref target, covey_work *work,
                           const covey_payload *input)
{
    input = payload_or_empty(input);
    const covey_status status = check_job(system, target, work, input);
    if (status != COVEY_OK)
        return status;
    covey_job *job = heap_alloc(&system->heap, sizeof *job + input->size);
    if (job == NULL)
        return system_no_memory(system);
    *job = (covey_job){.system = system,
                       .sender = system->sender,
                       .target = target,
                       .work = work,
                       .status = COVEY_CANCELLED,
                       .input = {input->tag, job->input_data, input->size}};
    if (input->size != 0)
        memcpy(job->input_data, input->data, input->size);
    if (io_work(system->io, run_job, end_job, job) != 0) {
        heap_free(&system->heap, job);
        return system_no_memory(system);
    }
    system->jobs++;
    return COVEY_OK;
}

covey_status covey_offload(covey_system *system, covey_work *work, const covey_payload *input,
                           covey_callback *done, void *context)
{
    struct call *call = NULL;
    covey_status status = call_open(system, system->current, CALL_PLAIN, done, context, &call);
    if (call == NULL)
        return status;
    status = covey_pipe_to(system, ref_to_reply(system->id, call->id), work, input);
    if (status != COVEY_OK)
        call_discard(system, call);
    return status;
}
