#include "preload/tuner/job.h"

#include "policy/lazy.h"
#include "preload/common/demangle.h"
#include "preload/common/options.h"

#include <stdlib.h>

/* All of a process's requests come from one application, whose policy does not change. */
static int find_rule(struct job *job, struct error *error)
{
    static struct policy *policy;
    struct policy_places places = {job->request.base, options_get()->places.shipped};
    if (!policy)
        policy = lazy_policy_new(job->request.policy, &places, error);
    if (!policy)
        return error_set(error, "the policy no longer loads: %s", error_text(error));
    struct rule_list found = {0};
    int result = lazy_find_rules(policy, LAZY_MATCH, job->names, &found, error);
    for (size_t i = 0; !job->rule && i < found.count; i++)
        if (found.items[i]->fingerprint == job->request.rule)
            job->rule = found.items[i];
    free(found.items);
    if (result < 0)
        return error_set(error, "the policy no longer loads: %s", error_text(error));
    return job->rule ? 0
                     : error_set(error, "the rule has been edited since the application started");
}

static int check_fit(const struct job *job, struct error *error)
{
    const struct capture *capture = &job->capture;
    const struct signature *signature = &job->rule->signature;
    for (size_t i = 0; i < capture->buffer_count; i++) {
        int64_t field = capture->buffers[i].field;
        if (field < BUFFER_TARGET ||
            field >= (int64_t)(signature->field_count + signature->list_count))
            return error_set(error, "the capture does not fit the rule's `args`");
    }
    return signature_fit(signature, capture->layout.sizes, capture->layout.count, error);
}

int job_open(struct job *job, struct message request, struct error *error)
{
    struct capture *capture = &job->capture;
    *job = (struct job){

        .scope = {.arguments = job->arguments,
                  .shape = &capture->shape,
                  .device = &capture->device},
    };
    if (request_read(&job->request, request, capture, error) < 0)
        return -1;
    if (!(job->names = demangle_names(capture->symbol)))
        return error_no_memory(error);
    if (find_rule(job, error) < 0 || check_fit(job, error) < 0)
        return -1;
    parameter_layout_spread(&capture->layout, capture->arguments, job->arguments);
    return 0;
}

void job_clear(struct job *job)
{
    kernel_names_free(job->names);
    capture_clear(&job->capture);
    request_clear(&job->request);
}
