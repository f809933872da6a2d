#include "preload/cli/ask_child.h"

#include "policy/base/clock.h"
#include "preload/common/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A process that hangs inside the driver may not even die. */
#define DEATH_MS 2000

_Noreturn void ask_child_answer(child_body *body, const void *argument)
{
    json_object *answer = json_object_new_object();
    struct error error = {0};
    if (body(argument, answer, &error) < 0)
        record_put_text(answer, "failure", error_text(&error));
    channel_send_record(&(struct channel){.socket = CHANNEL_DESCRIPTOR}, answer, CLOCK_NEVER);
    _exit(0);
}

static int wait_for_answer(child_body *body, const void *argument, unsigned seconds,
                           const char *advice, struct message *answer, struct error *error)
{
    struct child child = {0};
    fflush(stdout);
    int cause = child_fork(&child);
    if (cause)
        return error_set(error, "cannot start a process: %s", strerror(cause));
    if (!child.process) {
        fcntl(CHANNEL_DESCRIPTOR, F_SETFD, 0);
        ask_child_answer(body, argument);
    }
    enum channel_result result =
        channel_receive(&child.channel, answer, clock_now_ms() + 1000.0 * seconds);
    child_stop(&child, clock_now_ms() + DEATH_MS);
    if (result == CHANNEL_TIMEOUT)
        return error_set(error,
                         "there was no answer within %u s; see whether the GPU is busy or stuck%s",
                         seconds, advice);
    return result == CHANNEL_OK ? 0 : error_set(error, "the process ended without an answer");
}

json_object *ask_child(child_body *body, const void *argument, unsigned seconds, const char *advice)
{
    struct message answer = MESSAGE_EMPTY;
    struct error error = {0};
    if (wait_for_answer(body, argument, seconds, advice, &answer, &error) < 0) {
        answer.record = json_object_new_object();
        record_put_text(answer.record, "failure", error_text(&error));
    }
    json_object *record = json_object_get(answer.record);
    message_clear(&answer);
    error_clear(&error);
    return record;
}
