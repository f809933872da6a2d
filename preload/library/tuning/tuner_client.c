#include "preload/library/tuning/tuner_client.h"

#include "policy/base/clock.h"
#include "preload/cache/decision.h"
#include "preload/capture/request.h"
#include "preload/common/paths.h"
#include "preload/library/core/close_on_fork.h"
#include "preload/library/core/detached_process.h"
#include "preload/library/core/real_driver.h"
#include "preload/library/core/state.h"
#include "preload/library/events/journal_writer.h"
#include "preload/library/tuning/idle_tuners.h"
#include "preload/library/tuning/take_capture.h"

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

int tuner_check(struct error *error)
{
    char *program = find_program(error);
    int result = program ? 0 : -1;
    free(program);
    return result;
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

static json_object *list_packages(void)
{
    struct text_list folders = {0};
    dl_iterate_phdr(note_packages, &folders);
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < folders.count; i++)
        record_append(list, json_object_new_string(folders.items[i]));
    text_list_clear(&folders);
    return list;
}

static json_object *describe(const struct consultation *consultation)
{
    const struct options *options = options_get();
    json_object *record = json_object_new_object();
    record_put(record, "capture", capture_to_record(consultation->capture));
    record_put_text(record, "policy", options->policy);
    record_put_text(record, "base", options->places.base);
    record_put_hash(record, "rule", consultation->rule->fingerprint);
    record_put_flag(record, "deterministic", options->deterministic);
    record_put_time(record, "budget_ms", consultation->budget_ms);
    record_put_time(record, "linger_ms", idle_tuners_linger_ms());
    record_put_integer(record, "application", getpid());
    record_put_text(record, "driver", real_driver_path());
    int version = 0;
    driver.get_version(&version);
    record_put_integer(record, "driver_version", version);
    record_put(record, "packages", list_packages());
    return record;
}

static int start(struct tuner *tuner, struct error *error)
{
    char *program = find_program(error);
    if (!program)
        return -1;
    close_on_fork_begin();
    tuner->channel.socket = detached_process_start(program, REQUEST_COMMAND, &tuner->process);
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
    if (!idle_tuners_take(tuner))
        return false;
    struct message receipt = MESSAGE_EMPTY;
    bool taken = channel_send(&tuner->channel, request, deadline) == CHANNEL_OK &&
                 channel_receive(&tuner->channel, &receipt, deadline) == CHANNEL_OK;
    message_clear(&receipt);
    if (!taken)
        tuner_stop(tuner);
    return taken;
}

static int ask(const struct consultation *consultation, const struct message *request,
               struct message *decision, struct error *error)
{
    struct tuner tuner = {.gpu = consultation->capture->gpu};
    double deadline = consultation->deadline;
    enum channel_result result = CHANNEL_OK;
    if (!hand_to_waiting(&tuner, request, deadline)) {
        if (start(&tuner, error) < 0)
            return -1;
        result = channel_send(&tuner.channel, request, deadline);
    }
    if (result == CHANNEL_OK)
        result = channel_receive(&tuner.channel, decision, deadline);
    if (result == CHANNEL_OK && record_time(request->record, "linger_ms") > 0)
        idle_tuners_add(&tuner);
    else
        tuner_stop(&tuner);
    if (result == CHANNEL_TIMEOUT)
        return error_set(error, "the tuner did not answer in time; raise `budget_ms` or "
                                "KTUNE_BUDGET_S");
    return result == CHANNEL_OK ? 0 : error_set(error, "the tuner ended without an answer");
}

static int export_pieces(const struct snapshot *snapshot, struct message *request,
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

int tuner_consult(const struct consultation *consultation, struct message *decision,
                  struct error *error)
{
    struct message request = {.record = describe(consultation), .blob = *consultation->image};
    journal_event("tuning", consultation->rule->name, NULL, NULL);
    int result = export_pieces(consultation->snapshot, &request, error);
    if (result == 0)
        result = ask(consultation, &request, decision, error);
    journal_event("tuning_ended", consultation->rule->name, NULL, NULL);
    json_object_put(request.record);
    for (size_t i = 0; i < request.descriptor_count; i++)
        close_on_fork_close(request.descriptors[i]);
    return result;
}

/* Beyond `budget_ms`, for the trial that is running and for the winner's last checks. */
#define GRACE_MS 20000

/* The search leaves this much of the process's budget for those. */
#define RESERVE 0.2

double tuner_client_patience_ms(const struct rule *rule)
{
    return fmin((double)rule->budget_ms + GRACE_MS, state_budget_ms());
}

static int check_obstacles(const struct loaded_kernel *loaded, struct error *error)
{
    CUdevice device = loaded->context->device;
    if (driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_MPS_ENABLED))
        return error_set(
            error, "under MPS a trial's fault would reach other programs; " REQUEST_CAPTURE_ADVICE
                   " without MPS");
    if (driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) != CU_COMPUTEMODE_DEFAULT)
        return error_set(error, "the GPU is in exclusive-process mode, and trials need a second "
                                "process; " REQUEST_CAPTURE_ADVICE);
    if (tuner_check(error) < 0)
        return error_set(error, "%s, or " REQUEST_CAPTURE_ADVICE, error_text(error));
    return 0;
}

static int consult(const struct rule *rule, const struct live_capture *live,
                   struct message *decision, struct error *error)
{
    double started = clock_now_ms();
    struct consultation consultation = {
        .rule = rule,
        .capture = &live->capture,
        .image = live->image,
        .snapshot = live->snapshot,
        .budget_ms = fmin(rule->budget_ms, state_budget_ms() * (1 - RESERVE)),
        .deadline = started + tuner_client_patience_ms(rule),
    };
    int result = tuner_consult(&consultation, decision, error);
    state_spend(clock_now_ms() - started);
    return result;
}

void tuner_client_tune(struct undecided_launch *undecided, struct message *decision)
{
    double started = clock_now_ms();
    struct error error = {0};
    struct live_capture *live = NULL;
    if (check_obstacles(undecided->loaded, &error) < 0 ||
        live_capture_new(undecided, CAPTURE_FOR_SANDBOX, &live, &error) < 0 ||
        (live && consult(undecided->rule, live, decision, &error) < 0)) {
        /* An invalid launch gets the driver's error, and no decline beside it. */
        if (undecided->launched || undecided_launch_run(undecided))
            decision->record = decision_declined(error_text(&error));
    }
    live_capture_free(live);
    record_put_time(decision->record, "tuning_ms", clock_now_ms() - started);
    error_clear(&error);
}
