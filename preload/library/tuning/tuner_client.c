#include "preload/library/tuning/tuner_client.h"

#include "policy/base/clock.h"
#include "preload/common/paths.h"
#include "preload/cuda/gpu.h"
#include "preload/library/core/close_on_fork.h"
#include "preload/library/core/detached_process.h"
#include "preload/library/core/real_driver.h"
#include "preload/library/core/state.h"
#include "preload/library/events/journal_writer.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *find_program(struct error *error)
{
    const char *home = options_get()->home;
    char *program = paths_program();
    if (!program)
        error_format(error, "trials need the ktune program; put it in %s or in %s/../bin", home,
                     home);
    return program;
}

static int note_packages(struct dl_phdr_info *object, size_t info_size, void *argument)
{
    (void)info_size;
    static const char mark[] = "-packages/";
    const char *found = strstr(object->dlpi_name, mark);
    char *folder =
        found ? strndup(object->dlpi_name, (size_t)(found - object->dlpi_name) + strlen(mark) - 1)
              : NULL;
    if (folder && !text_list_has(argument, folder))
        text_list_add(argument, folder);
    else
        free(folder);
    return 0;
}

static int start(struct tuner *tuner, struct error *error)
{
    char *program = find_program(error);
    if (!program)
        return -1;
    close_on_fork_begin();
    tuner->channel.socket =
        detached_process_start(program, REQUEST_COMMAND, tuner->environment, &tuner->process);
    close_on_fork_opened(tuner->channel.socket);
    if (tuner->channel.socket < 0)
        error_format(error, "cannot start %s: %s", program, strerror(errno));
    free(program);
    return tuner->channel.socket < 0 ? -1 : 0;
}

/* One that has waited may have given up just now. Only before its receipt can another take over,
 * since trials write over a part of the snapshot. */
static bool hand_to_waiting(struct tuner *tuner, const struct message *request, double deadline)
{
    struct tuner waiting = *tuner;
    if (!idle_tuners_take(&waiting))
        return false;
    waiting.channel.abandoned = tuner->channel.abandoned;
    waiting.is_yielding = tuner->is_yielding;
    struct message receipt = MESSAGE_EMPTY;
    bool taken = channel_send(&waiting.channel, request, deadline) == CHANNEL_OK &&
                 channel_receive(&waiting.channel, &receipt, deadline) == CHANNEL_OK;
    message_clear(&receipt);
    if (taken)
        *tuner = waiting;
    else
        tuner_stop(&waiting);
    return taken;
}

int tuner_client_send(struct tuner *tuner, const struct message *request, double deadline,
                      struct error *error)
{
    if (hand_to_waiting(tuner, request, deadline))
        return 0;
    if (start(tuner, error) < 0)
        return -1;
    /* A failure shows when the answer is read. */
    channel_send(&tuner->channel, request, deadline);
    return 0;
}

int tuner_client_receive(const struct tuner *tuner, double deadline, struct decision *decision,
                         struct error *error)
{
    struct message answer;
    enum channel_result result = channel_receive(&tuner->channel, &answer, deadline);
    if (result == CHANNEL_TIMEOUT)
        return error_set(error, "the tuner did not answer in time; raise `budget_ms` or "
                                "KTUNE_BUDGET_S");
    if (result != CHANNEL_OK)
        return error_set(error, "the tuner ended without an answer");
    decision_read(decision, answer);
    return 0;
}

static int ask(const struct request *request, double deadline, struct decision *decision,
               struct error *error)
{
    struct tuner tuner = {.gpu = request->capture->gpu};
    struct message message = request_write(request);
    int result = tuner_client_send(&tuner, &message, deadline, error);
    json_object_put(message.record);
    if (result < 0)
        return -1;
    result = tuner_client_receive(&tuner, deadline, decision, error);
    if (result == 0 && request->linger_ms > 0)
        idle_tuners_add(&tuner);
    else
        tuner_stop(&tuner);
    return result;
}

int tuner_client_export(const struct snapshot *snapshot, struct message *request,
                        struct error *error)
{
    for (size_t i = 0; i < snapshot->piece_count; i++) {
        close_on_fork_begin();
        int descriptor = device_memory_export(&snapshot->pieces[i], error);
        close_on_fork_opened(descriptor);
        if (descriptor < 0)
            return -1;
        request->descriptors[request->descriptor_count++] = descriptor;
    }
    return 0;
}

/* The search leaves this much of the process's budget for the last trial and the finals. */
#define RESERVE 0.2

double tuner_client_patience_ms(const struct rule *rule)
{
    return fmin((double)rule->budget_ms + REQUEST_GRACE_MS, state_budget_ms());
}

int tuner_client_check(const struct loaded_kernel *loaded, struct error *error)
{
    const char *obstacle = gpu_obstacle(loaded->context->device, true);
    if (obstacle)
        return error_set(error, "%s", obstacle);
    char *program = find_program(error);
    int result = program ? 0 : error_set(error, "%s, or " GPU_CAPTURE_ADVICE, error_text(error));
    free(program);
    return result;
}

void tuner_client_describe(struct request *request, const struct rule *rule,
                           const struct live_capture *live)
{
    const struct options *options = options_get();
    *request = (struct request){
        .capture = &live->capture,
        .policy = options->policy,
        .base = options->places.base,
        .rule = rule->fingerprint,
        .deterministic = options->deterministic || rule->is_automatic,
        .budget_ms = rule->budget_ms,
        .linger_ms = idle_tuners_linger_ms(),
        .application = getpid(),
        .driver = real_driver_path(),
        .message.blob = *live->image,
    };
    driver.get_version(&request->driver_version);
    dl_iterate_phdr(note_packages, &request->packages);
}

void tuner_client_close_pieces(struct message *request)
{
    while (request->descriptor_count)
        close_on_fork_close(request->descriptors[--request->descriptor_count]);
}

/* When this returns the tuner has let go of the snapshot, and has freed its own copies. */
static int tune_capture(const struct rule *rule, const struct live_capture *live,
                        json_object *neighbours, struct decision *decision, struct error *error)
{
    double started = clock_now_ms();
    struct request request;
    tuner_client_describe(&request, rule, live);
    request.budget_ms = fmin(rule->budget_ms, state_budget_ms() * (1 - RESERVE));
    request.neighbours = neighbours;
    journal_event("tuning", rule->name, NULL);
    int result = tuner_client_export(live->snapshot, &request.message, error);
    if (result == 0)
        result = ask(&request, started + tuner_client_patience_ms(rule), decision, error);
    journal_event("tuning_ended", rule->name, NULL);
    tuner_client_close_pieces(&request.message);
    text_list_clear(&request.packages);
    state_spend(clock_now_ms() - started);
    return result;
}

void tuner_client_tune(struct undecided_launch *undecided, json_object *neighbours,
                       struct decision *decision)
{
    double started = clock_now_ms();
    struct error error = {0};
    struct live_capture *live = NULL;
    if (tuner_client_check(undecided->loaded, &error) < 0 ||
        live_capture_new(undecided, CAPTURE_FOR_SANDBOX, &live, &error) < 0 ||
        (live && tune_capture(undecided->rule, live, neighbours, decision, &error) < 0)) {
        /* An invalid launch gets the driver's error, and no decline beside it. */
        if (undecided->launched || undecided_launch_run(undecided))
            decision_decline(decision, error_text(&error));
    }
    live_capture_free(live);
    decision->tuning_ms = clock_now_ms() - started;
    error_clear(&error);
}
