#include "preload/tuner/offline/hearing.h"

#include "preload/common/clock.h"
#include "preload/common/options.h"
#include "preload/common/process.h"
#include "preload/common/request.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Beyond `budget_ms`. The supervisor keeps deadlines of its own, well within this. */
#define GRACE_MS 60000

void hearing_clean_environment(void)
{
    static const char *const names[] = {REQUEST_WITHHELD};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        unsetenv(names[i]);
    setenv("KTUNE_MODE", "off", 1);
}

static json_object *describe(const struct replay *replay)
{
    const struct rule *rule = replay->key.rule;
    json_object *record = json_object_new_object();
    record_put_integer(record, "snapshot_offset", (int64_t)replay->file.memory_offset);
    record_put_integer(record, "driver_version", replay->machine.driver_version);
    record_put(record, "capture", capture_to_record(&replay->capture));
    record_put_time(record, "budget_ms", rule->budget_ms);
    record_put_hash(record, "rule", rule->fingerprint);
    record_put_text(record, "policy", replay->policy->list);
    record_put_text(record, "base", replay->policy->base);
    record_put_flag(record, "deterministic", options_get()->deterministic);
    return record;
}

static enum channel_result ask(const struct channel *channel, const struct replay *replay,
                               struct message *decision)
{
    double started = clock_now_ms();
    double deadline = started + replay->key.rule->budget_ms + GRACE_MS;
    struct message request = {describe(replay), replay->file.image, {replay->file.descriptor}, 1};
    enum channel_result result = channel_send(channel, &request, deadline);
    json_object_put(request.record);
    if (result == CHANNEL_OK)
        result = channel_receive(channel, decision, deadline);
    record_put_time(decision->record, "tuning_ms", clock_now_ms() - started);
    return result;
}

int hearing_run(const struct replay *replay, struct message *decision, struct error *error)
{
    struct process_plan plan;
    pid_t supervisor = 0;
    int cause = process_plan(&plan, "/proc/self/exe", REQUEST_COMMAND, environ, false);
    cause = cause ? cause : process_start(&plan, &supervisor);
    const struct channel channel = {.socket = process_finish(&plan, !cause)};
    if (cause)
        return error_set(error, "cannot start the tuner: %s", strerror(cause));
    enum channel_result result = ask(&channel, replay, decision);
    if (result == CHANNEL_TIMEOUT)
        kill(supervisor, SIGKILL);
    close(channel.socket);
    TEMP_FAILURE_RETRY(waitpid(supervisor, NULL, 0));
    if (result == CHANNEL_OK)
        return 0;
    return error_set(error, "the tuner %s",
                     result == CHANNEL_TIMEOUT ? "did not answer in time"
                                               : "ended without an answer");
}
