#include "preload/tuner/supervisor/reference.h"

#include "preload/tuner/protocol.h"

static enum status send_code(struct worker_client *client, const struct message *code,
                             double deadline, struct error *error)
{
    struct message order = {.record = json_object_new_object(), .blob = code->blob};
    record_put_integer(order.record, "order", ORDER_LOAD_REFERENCE);
    record_share(order.record, "function", code->record);
    struct message answer;
    enum status status = worker_client_ask(client, &order, deadline, &answer, error);
    message_clear(&answer);
    json_object_put(order.record);
    return status;
}

static enum status load(struct builder *builder, struct worker_client *client, double deadline,
                        struct error *error)
{
    struct candidate reference;
    candidate_first(&reference, client->job->rule->reference, 0);
    struct build build;
    build_start(&build, builder, &reference);
    enum status status;
    if (!build_finish(&build, builder, deadline)) {
        status = STATUS_SKIPPED;
        error_format(error, "the time for tuning ran out while that was compiling");
    } else if (record_text(build.code.record, "failure")) {
        status = STATUS_COMPILE_FAILED;
        client->had_accident |= record_flag(build.code.record, "accidental");
        error_format(error, "%s", record_text(build.code.record, "failure"));
    } else {
        status = send_code(client, &build.code, deadline, error);
    }
    build_clear(&build);
    if (status == STATUS_OK)
        return status;
    error_format(error, "it needs the rule's `reference`: %s", error_text(error));
    /* Whatever is wrong with the reference's code says nothing about the candidate's results. */
    return status == STATUS_MISMATCH || status == STATUS_LAUNCH_FAILED ? STATUS_COMPILE_FAILED
                                                                       : status;
}

enum status reference_ask(struct builder *builder, struct worker_client *client,
                          const struct message *order, double deadline, struct message *answer,
                          struct error *error)
{
    enum status status = worker_client_ask(client, order, deadline, answer, error);
    if (!record_flag(answer->record, "wants_reference"))
        return status;
    message_clear(answer);
    status = load(builder, client, deadline, error);
    return status == STATUS_OK ? worker_client_ask(client, order, deadline, answer, error) : status;
}
