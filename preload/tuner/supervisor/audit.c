#include "preload/tuner/supervisor/audit.h"

#include "policy/base/clock.h"
#include "preload/tuner/protocol.h"
#include "preload/tuner/supervisor/reference.h"

json_object *audit_run(const struct job *job, struct message *winner, struct builder *builder,
                       struct worker_client *client)
{
    record_put_integer(winner->record, "order", ORDER_AUDIT);
    record_put_integer(winner->record, "number", 1);
    record_put_time(winner->record, "patience_ms", job->request.budget_ms);
    builder_begin(builder, job);
    worker_client_begin(client, job);
    double deadline = clock_now_ms() + job->request.budget_ms + REQUEST_FINALS_MS;
    struct message answer;
    struct error error = {0};
    enum status status = reference_ask(builder, client, winner, deadline, &answer, &error);
    /* A launch that changes nothing still shows a winner that writes other values. */
    if (status == STATUS_INCONCLUSIVE && client->is_ready && !client->pointers)
        status = reference_ask(builder, client, winner, deadline, &answer, &error);
    message_clear(&answer);
    if (status == STATUS_NOT_REPRODUCED)
        worker_client_list_pointers(client, deadline);
    struct decision decision = {
        .declined = status == STATUS_OK ? NULL : error_text(&error),
        .is_wrong = (status == STATUS_MISMATCH || status == STATUS_FAULT) && !client->had_accident,
        .pointers = client->pointers,
        .gpu_ms = client->allowance.spent_ms,
    };
    json_object *record = decision_write(json_object_new_object(), &decision, DECISION_ALL);
    error_clear(&error);
    worker_client_end(client);
    return record;
}
