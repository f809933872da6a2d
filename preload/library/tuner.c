#include "preload/library/tuner.h"

#include "preload/common/clock.h"
#include "preload/common/options.h"
#include "preload/common/request.h"
#include "preload/library/hooks.h"
#include "preload/library/journal.h"
#include "preload/library/orphan.h"
#include "preload/library/standby.h"
#include "preload/library/unforked.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *tuner_find_program(void)
{
    return file_find(options_get()->home, "ktune", "../bin/ktune", X_OK);
}

static char *find_program(struct error *error)
{
    const char *home = options_get()->home;
    char *program = tuner_find_program();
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
    record_put_time(record, "linger_ms", standby_linger_ms());
    record_put_integer(record, "application", getpid());
    record_put_text(record, "driver", hooks_driver_path());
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
    unforked_begin();
    tuner->channel.socket = orphan_start(program, REQUEST_COMMAND, &tuner->process);
    unforked_opened(tuner->channel.socket);
    if (tuner->channel.socket < 0)
        error_format(error, "cannot start %s: %s", program, strerror(errno));
    free(program);
    return tuner->channel.socket < 0 ? -1 : 0;
}

/* One that has waited may have given up just now. Only before its receipt can another take over,
 * since trials write over a part of the snapshot. */
static bool hand_to_waiting(struct tuner *tuner, const struct message *request, double deadline)
{
    if (!standby_take(tuner))
        return false;
    struct message receipt = MESSAGE_EMPTY;
    bool taken = channel_send(&tuner->channel, request, deadline) == CHANNEL_OK &&
                 channel_receive(&tuner->channel, &receipt, deadline) == CHANNEL_OK;
    message_clear(&receipt);
    if (!taken)
        standby_dismiss(tuner);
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
        standby_keep(&tuner);
    else
        standby_dismiss(&tuner);
    if (result == CHANNEL_TIMEOUT)
        return error_set(error, "the tuner did not answer in time; raise `budget_ms` or "
                                "KTUNE_BUDGET_S");
    return result == CHANNEL_OK ? 0 : error_set(error, "the tuner ended without an answer");
}

static int export_pieces(const struct snapshot *snapshot, struct message *request,
                         struct error *error)
{
    for (size_t i = 0; i < snapshot->piece_count; i++) {
        unforked_begin();
        int descriptor = mapping_export(&snapshot->pieces[i], error);
        unforked_opened(descriptor);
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
        unforked_close(request.descriptors[i]);
    return result;
}
