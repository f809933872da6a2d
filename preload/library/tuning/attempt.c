#include "preload/library/tuning/attempt.h"

#include "policy/base/hash.h"
#include "preload/common/log.h"
#include "preload/cuda/address.h"
#include "preload/library/tuning/save_capture.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Launches 1, 2, 4, 8 and so on of a key are tried. */
#define MAX_ATTEMPTS 31

/* How often a run with other inputs tries a key again whose launches have proved nothing. Some
 * inputs differ in every run. */
#define MAX_RESTARTS 2

char *attempt_describe_key(const struct undecided_launch *undecided)
{
    char *text = key_text(undecided->rule, undecided->key_state->words);
    return undecided->subkey ? subkey_text(text, &undecided->subkey->subkey) : text;
}

/* Reasons that differ only in their details share one warning. */
enum log_level attempt_decline_level(const struct rule *rule, const char *reason, bool quiet)
{
    if (quiet)
        return LOG_INFO;
    char *topic = strndup(reason, strcspn(reason, ":(0123456789"));
    enum log_level level = topic ? log_warn_once(rule, topic) : LOG_WARN;
    free(topic);
    return level;
}

static void report_decline(const struct attempt *attempt, const char *reason, bool quiet)
{
    const struct rule *rule = attempt->key.rule;
    events_declined(attempt->undecided->loaded->kernel, rule, attempt->key.key, reason,
                    attempt_decline_level(rule, reason, quiet));
}

void attempt_decline(struct attempt *attempt, const char *reason, bool quiet)
{
    report_decline(attempt, reason, quiet);
    attempt->decided = true;
}

void attempt_note(const struct attempt *attempt, const char *reason)
{
    if (attempt->cacheable && reason)
        cache_note_decline(&attempt->key, reason);
}

void attempt_try_later(struct attempt *attempt, const char *reason, bool quiet)
{
    struct key_state *key_state = attempt->undecided->key_state;
    key_state->launches_to_skip = (1u << key_state->attempts) - 1;
    attempt->decided = ++key_state->attempts == MAX_ATTEMPTS;
    if (key_state->attempts == ATTEMPT_QUIET_COUNT)
        report_decline(attempt, reason, quiet);
    else
        log_line(LOG_DEBUG, "%s [%s]: a later launch will be tried: %s", attempt->key.rule->name,
                 attempt->key.key, reason);
}

static uint64_t hash_command_line(void)
{
    char words[4096];
    int descriptor = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    ssize_t size = read(descriptor, words, sizeof words);
    close(descriptor);
    return size > 0 ? hash_bytes(0, words, (size_t)size) : 0;
}

/* Addresses differ from run to run, and say nothing of the data. */
static uint64_t hash_scalars(uint64_t hash, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, size - at < sizeof word ? size - at : sizeof word);
        if (!MAY_BE_ADDRESS(word))
            hash = hash_bytes(hash, &word, sizeof word);
    }
    return hash;
}

/* What hints at the launch's data without a wait for the GPU: the command line and the scalars.
 * A struct's padding and the unused part of an array hold whatever was on the stack, so of the
 * parameters that `args` declares, only the scalars count. */
static uint64_t hash_inputs(const struct undecided_launch *undecided)
{
    const struct parameter_layout *layout = undecided->loaded->original.layout;
    const struct signature *signature = &undecided->rule->signature;
    const char *const *arguments = (const char *const *)undecided->scope->arguments;
    static _Atomic uint64_t command_line;
    if (!command_line)
        command_line = hash_command_line();
    uint64_t hash = command_line;
    for (size_t i = 0; i < signature->field_count; i++) {
        const struct field *field = &signature->fields[i];
        if (field->kind == FIELD_SIGNED || field->kind == FIELD_UNSIGNED ||
            field->kind == FIELD_FLOAT)
            hash = hash_scalars(hash, arguments[field->parameter] + field->offset, field->size);
    }
    for (size_t i = signature->parameter_count; i < layout->count; i++)
        hash = hash_scalars(hash, arguments[i], layout->sizes[i]);
    return hash;
}

void attempt_note_inputs(const struct attempt *attempt)
{
    const struct undecided_launch *undecided = attempt->undecided;
    struct key_state *key_state = undecided->key_state;
    if (key_state->attempts)
        return;
    /* The first launch of a run may be the only one that changes anything, and an automatic rule
     * sees it only once the kernel is known to be hot. */
    struct kernel_time *time = undecided->loaded->kernel->time;
    key_state->inputs = hash_inputs(undecided) + (undecided->rule->is_automatic &&
                                                  kernel_time_justified_tuning_before(time));
}

struct decision attempt_count_try(const struct attempt *attempt)
{
    const struct key_state *key_state = attempt->undecided->key_state;
    return (struct decision){.attempts = key_state->attempts + 1,
                             .inputs = key_state->inputs,
                             .restarts = key_state->restarts};
}

bool attempt_resume(struct attempt *attempt, const struct decision *decision)
{
    struct key_state *key_state = attempt->undecided->key_state;
    if (key_state->attempts >= decision->attempts || options_get()->mode == MODE_CAPTURE)
        return false;
    key_state->restarts = decision->restarts;
    if (key_state->inputs != decision->inputs && decision->restarts < MAX_RESTARTS) {
        key_state->restarts++;
        return false;
    }
    if (decision->attempts >= ATTEMPT_QUIET_COUNT && key_state->attempts < ATTEMPT_QUIET_COUNT)
        report_decline(attempt, text_or_empty(decision->declined), true);
    attempt->decided = decision->attempts >= MAX_ATTEMPTS || options_get()->mode == MODE_APPLY;
    if (attempt->decided)
        return true;
    unsigned launch = 1U << key_state->attempts;
    key_state->attempts = decision->attempts;
    key_state->launches_to_skip = (1U << decision->attempts) - launch - 1;
    return true;
}

void attempt_end_without_capture(struct attempt *attempt, const char *reason)
{
    if (attempt->undecided->is_empty) {
        attempt_try_later(attempt, reason, true);
    } else {
        attempt_note(attempt, reason);
        attempt_decline(attempt, reason, false);
    }
}

void attempt_capture(struct attempt *attempt)
{
    struct error error = {0};
    enum save_result saved = save_capture(attempt->undecided, &attempt->key, &error);
    if (saved == SAVE_FAILED)
        attempt_end_without_capture(attempt, error_text(&error));
    attempt->decided |= saved == SAVE_DONE;
    error_clear(&error);
}

void attempt_decline_to_tune(struct attempt *attempt)
{
    const struct undecided_launch *undecided = attempt->undecided;
    bool has_fallback = undecided->subkey && undecided->subkey->fallback;
    events_declined(undecided->loaded->kernel, attempt->key.rule, attempt->key.key,
                    "the cache has no decision, and KTUNE_MODE=apply does not tune",
                    has_fallback || undecided->rule->is_automatic ? LOG_INFO
                                                                  : log_warn_once(NULL, "apply"));
    attempt->decided = true;
}
