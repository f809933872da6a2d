#include "preload/cli/tune/open_capture.h"

#include "policy/match.h"
#include "preload/cache/build_inputs.h"
#include "preload/capture/buffers.h"
#include "preload/capture/request.h"
#include "preload/common/demangle.h"
#include "preload/common/options.h"
#include "preload/common/paths.h"
#include "preload/cuda/gpu.h"

#include <stdlib.h>
#include <string.h>

static void chosen_gpu_clear(struct chosen_gpu *gpu)
{
    free(gpu->description);
    *gpu = (struct chosen_gpu){0};
}

static bool examine(struct chosen_gpu *gpu, int ordinal)
{
    *gpu = (struct chosen_gpu){0};
    if (driver.device_get(&gpu->device, ordinal) || driver.get_version(&gpu->driver_version))
        return false;
    char *path = paths_object((void *)driver.init);
    gpu->description =
        gpu_describe(gpu->device, path ? path : DRIVER_SONAME, &gpu->uuid, &gpu->limits);
    free(path);
    return gpu->description != NULL;
}

static int likeness(const struct chosen_gpu *gpu, const CUuuid *uuid, const char *description)
{
    if (memcmp(&gpu->uuid, uuid, sizeof *uuid) == 0)
        return 2;
    return strcmp(gpu->description, description) == 0;
}

/* The card with that identity, else one of that description, else the first. Only the worker opens
 * a context there, so exclusive-process mode will do. */
static int choose_gpu(struct chosen_gpu *gpu, const CUuuid *uuid, const char *description,
                      struct error *error)
{
    *gpu = (struct chosen_gpu){0};
    if (driver_start(DRIVER_SONAME, error) < 0)
        return error_set(error, "tuning needs a GPU: %s", error_text(error));
    int count = 0;
    driver.device_get_count(&count);
    int chosen = 0;
    for (int ordinal = 0, best = -1; ordinal < count; ordinal++) {
        int score = examine(gpu, ordinal) ? likeness(gpu, uuid, description) : -1;
        chosen_gpu_clear(gpu);
        if (score > best) {
            best = score;
            chosen = ordinal;
        }
    }
    return examine(gpu, chosen) ? 0 : error_set(error, "tuning needs a GPU, and none is visible");
}

static int chosen_gpu_check(const struct chosen_gpu *gpu, const struct capture *capture,
                            struct error *error)
{
    const char *obstacle = gpu_obstacle(gpu->device, false);
    if (obstacle)
        return error_set(error, "%s, here or on another GPU of this model", obstacle);
    uint64_t needed = request_memory(capture->snapshot_bytes);
    uint64_t limit = options_get()->max_memory;
    if (limit && needed > limit)
        return error_set(error, "tuning needs %llu MiB of GPU memory; raise KTUNE_MAX_MEMORY",
                         REQUEST_MIB(needed));
    return 0;
}

void capture_policy_clear(struct capture_policy *policy)
{
    policy_free(policy->policy);
    free(policy->list);
    free(policy->base);
    *policy = (struct capture_policy){0};
}

/* The one that the library would load here, or else the one that the application had. */
static int load_policy(struct capture_policy *policy, json_object *record, struct error *error)
{
    const struct options *options = options_get();
    const char *list = options->policy;
    struct policy_places places = options->places;
    if (!list) {
        list = record_text_or(record, "policies", "");
        places.base = record_text_or(record, "base", "/");
    }
    if (policy->policy && strcmp(policy->list, list) == 0 && strcmp(policy->base, places.base) == 0)
        return 0;
    capture_policy_clear(policy);
    policy->list = strdup(list);
    policy->base = strdup(places.base);
    if (!policy->list || !policy->base)
        return error_no_memory(error);
    policy->policy = policy_new(list, &places, error);
    if (!policy->policy && !options->policy)
        return error_set(error,
                         "%s; that is the application's policy, and KTUNE_POLICY names "
                         "another",
                         error_text(error));
    return policy->policy ? 0 : -1;
}

/* The error tells of the last rule that came close. */
static bool takes(const struct opened_capture *opened, const struct rule *rule,
                  const struct kernel_names *names, struct error *error)
{
    const struct parameter_layout *layout = &opened->capture.layout;
    uint64_t code = opened->key.code ^ settings_hash(&opened->capture.jit_options);
    if (!match_rule(rule, names) || (rule->has_code && rule->code != code))
        return false;
    if (signature_fit(&rule->signature, layout->sizes, layout->count, error) < 0)
        error_format(error, "%s:%u: rule %s is passed over: %s", rule->file, rule->line, rule->name,
                     error_text(error));
    else if (!expression_holds(rule->when, &opened->scope))
        error_format(error, "%s:%u: the `when` of rule %s does not hold for the captured launch",
                     rule->file, rule->line, rule->name);
    else
        return true;
    return false;
}

static int find_rule(struct opened_capture *opened, struct error *error)
{
    const struct policy *policy = opened->policy->policy;
    char *name = demangle(opened->capture.symbol);
    struct kernel_names *names = name ? kernel_names_new(opened->capture.symbol, name) : NULL;
    if (names) {
        error_format(error, "no rule in %s matches %s", opened->policy->list, name);
        for (size_t i = 0; !opened->key.rule && i < policy->rule_count; i++)
            if (takes(opened, &policy->rules[i], names, error))
                opened->key.rule = &policy->rules[i];
        kernel_names_free(names);
    }
    free(name);
    return opened->key.rule ? 0 : -1;
}

static int find_key(struct opened_capture *opened, struct error *error)
{
    const struct rule *rule = opened->key.rule;
    struct key key;
    if (!key_evaluate(rule, &opened->scope, &key))
        return error_set(error, "%s:%u: the `key` of rule %s overflows or divides by zero",
                         rule->file, rule->line, rule->name);
    opened->key_text = key_text(rule, key.words);
    if (rule->recompiles) {
        buffers_group(&opened->capture, opened->arguments);
        opened->key_text = subkey_text(opened->key_text, &opened->capture.subkey);
    }
    opened->key.key = opened->key_text;
    if (!opened->key_text)
        return error_no_memory(error);
    if (source_hash(rule, &opened->key.sources, error) < 0)
        return error_set(error, "a decision could not be kept, since %s", error_text(error));
    return 0;
}

int open_capture(struct opened_capture *opened, const char *path, struct capture_policy *policy,
                 struct error *error)
{
    struct capture *capture = &opened->capture;
    *opened = (struct opened_capture){
        .policy = policy,
        .scope = {opened->arguments, &capture->shape, &capture->device, NULL, NULL},
    };
    if (capture_file_open(&opened->file, path, error) < 0)
        return -1;
    json_object *record = opened->file.record;
    if (capture_from_record(capture, record_get(record, "capture"), error) < 0 ||
        load_policy(policy, record, error) < 0 ||
        choose_gpu(&opened->gpu, &capture->gpu, text_or_empty(opened->file.entry.gpu), error) < 0)
        return -1;
    capture->gpu = opened->gpu.uuid;
    capture->device = opened->gpu.limits;
    parameter_layout_spread(&capture->layout, capture->arguments, opened->arguments);
    opened->key = (struct cache_key){
        .gpu = opened->gpu.description, .symbol = capture->symbol, .code = opened->file.entry.code};
    return find_rule(opened, error) < 0 ? -1 : find_key(opened, error);
}

int opened_capture_prepare(struct opened_capture *opened, struct error *error)
{
    if (opened->capture.snapshot_bytes != opened->file.memory_size)
        return error_set(error, "the capture's manifest is damaged");
    if (buffers_refit(&opened->capture, opened->key.rule, &opened->scope, error) < 0 ||
        chosen_gpu_check(&opened->gpu, &opened->capture, error) < 0)
        return -1;
    return capture_file_verify(&opened->file, error);
}

void opened_capture_close(struct opened_capture *opened)
{
    free(opened->key_text);
    chosen_gpu_clear(&opened->gpu);
    capture_clear(&opened->capture);
    capture_file_close(&opened->file);
}
