#include "preload/capture/request.h"

static const struct record_member members[] = {
    RECORD_MEMBER("policy", request, policy, 0),
    RECORD_MEMBER("base", request, base, 0),
    RECORD_MEMBER_AS(RECORD_HASH, "rule", request, rule, 0),
    RECORD_MEMBER("deterministic", request, deterministic, 0),
    RECORD_MEMBER("budget_ms", request, budget_ms, 0),
    RECORD_MEMBER("linger_ms", request, linger_ms, 0),
    RECORD_MEMBER("application", request, application, 0),
    RECORD_MEMBER("driver", request, driver, 0),
    RECORD_MEMBER("driver_version", request, driver_version, 0),
    RECORD_MEMBER("neighbours", request, neighbours, 0),
    RECORD_MEMBER("snapshot_offset", request, snapshot_offset, 0),
    RECORD_MEMBER("after_is_lost", request, after_is_lost, 0),
    RECORD_MEMBER("gpu_prefix", request, gpu_prefix, 0),
    RECORD_MEMBER("write_only", request, write_only, 0),
    RECORD_MEMBER("lists_pointers", request, lists_pointers, 0),
    RECORD_MEMBER("checks_pointers", request, checks_pointers, 0),
    RECORD_MEMBER("background", request, is_background, 0),
    RECORD_MEMBER("gpu_credit_ms", request, gpu_credit_ms, 0),
    RECORD_MEMBER("gpu_share", request, gpu_share, 0),
    RECORD_MEMBER("gpu_share_delay_ms", request, gpu_share_delay_ms, 0),
    RECORD_MEMBER("kernel_share", request, kernel_share, 0),
    RECORD_MEMBER("wants_interim", request, wants_interim, 0),
    RECORD_MEMBER("interim_variant", request, interim_variant, 0),
    RECORD_MEMBER("interim_plan", request, interim_plan, 0),
    RECORD_MEMBER("audit", request, is_audit, 0),
    {0},
};

struct message request_write(const struct request *request)
{
    struct message message = request->message;
    message.record = record_write(json_object_new_object(), members, request, 0);
    record_put(message.record, "capture", capture_to_record(request->capture));
    record_put(message.record, "packages", record_new_texts(&request->packages));
    return message;
}

enum channel_result request_send(const struct channel *channel, const struct request *request,
                                 double deadline)
{
    struct message message = request_write(request);
    enum channel_result result = channel_send(channel, &message, deadline);
    json_object_put(message.record);
    return result;
}

int request_read(struct request *request, struct message message, struct capture *capture,
                 struct error *error)
{
    *request = (struct request){.capture = capture, .message = message};
    record_read(message.record, members, request);
    record_texts(record_get(message.record, "packages"), &request->packages);
    if (capture_from_record(capture, record_get(message.record, "capture"), error) < 0)
        return -1;
    return request->policy && request->base ? 0 : error_no_memory(error);
}

void request_clear(struct request *request)
{
    text_list_clear(&request->packages);
    message_clear(&request->message);
}
