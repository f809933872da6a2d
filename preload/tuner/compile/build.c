#include "preload/tuner/compile/build.h"

#include "policy/base/clock.h"
#include "policy/base/hash.h"
#include "policy/base/hash_table.h"
#include "policy/match.h"
#include "preload/tuner/compile/compilers.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* A cache that has grown to this starts again. */
#define MAX_BYTES ((size_t)256 << 20)

struct cached_build {
    uint64_t label;
    struct message code;
    UT_hash_handle hh;
};

static bool copy(struct message *to, const struct message *from)
{
    *to = MESSAGE_EMPTY;
    if (blob_fill(&to->blob, from->blob.data, from->blob.size) < 0)
        return false;
    to->record = json_object_get(from->record);
    return true;
}

static struct cached_build *find(const struct build_cache *cache, uint64_t label)
{
    struct cached_build *item;
    HASH_FIND(hh, cache->items, &label, sizeof label, item);
    return item;
}

static void build_cache_clear(struct build_cache *cache)
{
    struct cached_build *item = cache->items;
    HASH_CLEAR(hh, cache->items);
    for (struct cached_build *next; item; item = next) {
        next = item->hh.next;
        message_clear(&item->code);
        free(item);
    }
    cache->bytes = 0;
}

/* Both make a copy of a build's code. The label stands for all that went into it. */
static void build_cache_put(struct build_cache *cache, uint64_t label, const struct message *code)
{
    if (cache->bytes > MAX_BYTES)
        build_cache_clear(cache);
    struct cached_build *item = find(cache, label) ? NULL : calloc(1, sizeof *item);
    if (!item)
        return;
    item->label = label;
    if (copy(&item->code, code))
        HASH_ADD(hh, cache->items, label, sizeof label, item);
    if (item->hh.tbl) {
        cache->bytes +=
            sizeof *item + code->blob.size + strlen(record_text_or(code->record, "ptx", ""));
    } else {
        message_clear(&item->code);
        free(item);
    }
}

static bool build_cache_get(const struct build_cache *cache, uint64_t label, struct message *code)
{
    const struct cached_build *item = find(cache, label);
    return item && copy(code, &item->code);
}

/* The worker, whose delays would spoil the times, and the application come first. */
#define NICENESS 5

size_t builder_width(void)
{
    cpu_set_t cores;
    int count =
        sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : BUILDER_MAX_WIDTH;
    return count < BUILDER_MAX_WIDTH ? (size_t)count : BUILDER_MAX_WIDTH;
}

void builder_begin(struct builder *builder, const struct job *job)
{
    struct error error = {0};
    builder->job = job;
    text_list_clear(&builder->agreed_errors);
    builder->driver_version = job->request.driver_version;
    builder->knows_sources = source_hash(job->rule, &builder->sources, &error) == 0;
    /* The application may since have loaded a package that has NVRTC, or moved to another GPU. */
    if (builder->has_nvrtc && !nvrtc_knows(&builder->nvrtc, job->capture.device.cc)) {
        nvrtc_clear(&builder->nvrtc);
        builder->has_nvrtc = false;
    }
    builder->has_looked = builder->has_nvrtc;
    error_clear(&error);
}

int builder_open_here(struct builder *builder, int64_t cc)
{
    *builder = (struct builder){.driver_version = nvrtc_driver_version_here(), .has_looked = true};
    int result = nvrtc_open(&builder->nvrtc, builder->driver_version, cc, NULL, &builder->absence);
    builder->has_nvrtc = result == 0;
    return result;
}

void builder_clear(struct builder *builder)
{
    build_cache_clear(&builder->cache);
    nvrtc_clear(&builder->nvrtc);
    error_clear(&builder->absence);
    text_list_clear(&builder->agreed_errors);
}

static bool find_nvrtc(struct builder *builder)
{
    const struct request *request = &builder->job->request;
    if (!builder->has_looked)
        builder->has_nvrtc =
            nvrtc_open(&builder->nvrtc, request->driver_version, builder->job->capture.device.cc,
                       &request->packages, &builder->absence) == 0;
    builder->has_looked = true;
    return builder->has_nvrtc;
}

static void fail(struct build *build, const char *cause, bool accidental)
{
    message_clear(&build->code);
    build->code.record = json_object_new_object();
    record_put_text(build->code.record, "failure", cause);
    record_put_flag(build->code.record, "accidental", accidental);
}

static void fail_to(struct build *build, const char *action, const char *object, int cause)
{
    struct error error = {0};
    error_format(&error, "cannot %s %s: %s", action, object, strerror(cause));
    fail(build, error_text(&error), true);
    error_clear(&error);
}

static void start_compiler(struct build *build, const struct builder *builder,
                           struct compilation *compilation)
{
    compilation->nvrtc = builder->has_nvrtc ? &builder->nvrtc : NULL;
    compilation->agreed_errors = &builder->agreed_errors;
    compilation->driver_version = builder->driver_version;
    int cause = compilation->text ? child_fork(&build->compiler) : ENOMEM;
    if (cause) {
        fail_to(build, "start", "the compiler", cause);
        record_put_flag(build->code.record, "unanswered", true);
    }
    if (cause || build->compiler.process)
        return;
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    compilers_run(compilation, error_text(&builder->absence), &build->code);
    channel_send(&build->compiler.channel, &build->code, CLOCK_NEVER);
    _exit(0);
}

/* The source is included rather than pasted, so that messages have its own name and lines. */
static char *write_program(const struct candidate *candidate,
                           const struct constant_values *constants,
                           const struct build_inputs *inputs)
{
    char *defines = candidate_compiled_defines(candidate, constants);
    struct text_builder text = {.failed = !defines};
    text_append_format(&text, "%s", defines ? defines : "");
    free(defines);
    for (size_t i = 0; i < inputs->pre_includes.count; i++)
        text_append_format(&text, "#include \"%s\"\n", inputs->pre_includes.items[i]);
    text_append_format(&text, "#include \"%s\"\n", inputs->source);
    return text_finish(&text);
}

void build_compile(struct build *build, const struct builder *builder,
                   const struct candidate *candidate, const struct constant_values *constants,
                   const struct build_inputs *inputs, const struct kernel_names *original,
                   int64_t cc)
{
    *build = (struct build){0};
    if (access(inputs->source, R_OK) < 0) {
        fail_to(build, "read", inputs->source, errno);
        return;
    }
    bool is_named = variant_names_kernels(candidate->variant);
    struct text_list names = {0};
    for (size_t i = 0; is_named && i < variant_count_kernels(candidate->variant); i++) {
        struct candidate part = candidate_for_kernel(candidate, i);
        text_list_add(&names, candidate_compiled_kernel(&part, constants));
    }
    /* A template has code only if it is named; but the variant of one need not be a template. */
    if (!is_named && strchr(kernel_names_instance(original), '<'))
        text_list_add(&names, strdup(kernel_names_instance(original)));
    char *text = names.failed ? NULL : write_program(candidate, constants, inputs);
    start_compiler(build, builder,
                   &(struct compilation){.text = text,
                                         .inputs = inputs,
                                         .names = names,
                                         .name_is_guess = !is_named,
                                         .cc = cc,
                                         .wants_ptx = candidate->variant->dependent_launch});
    free(text);
    text_list_clear(&names);
}

/* A candidate's bytes name its variant by an address, which holds since the policy stays loaded. */
static uint64_t label_of(const struct builder *builder, const struct candidate *candidate,
                         const struct constant_values *constants)
{
    const struct job *job = builder->job;
    uint64_t label = hash_bytes(builder->sources, candidate, sizeof *candidate);
    label = hash_bytes(label, constants, sizeof *constants);
    label = hash_bytes(label, &job->capture.device.cc, sizeof job->capture.device.cc);
    if (!variant_names_kernels(candidate->variant))
        label = hash_text(label, kernel_names_instance(job->names));
    return builder->knows_sources ? label : 0;
}

void build_start(struct build *build, struct builder *builder, const struct candidate *candidate)
{
    *build = (struct build){.code = MESSAGE_EMPTY};
    const struct job *job = builder->job;
    struct constant_values constants;
    if (!variant_evaluate_constants(candidate->variant, &job->scope, &constants)) {
        fail(build, "one of its `constants` overflows or divides by zero", false);
        return;
    }
    uint64_t label = label_of(builder, candidate, &constants);
    if (!candidate->variant->source || build_cache_get(&builder->cache, label, &build->code))
        return;
    struct build_inputs inputs;
    if (build_inputs_fill(&inputs, job->rule, candidate) < 0) {
        fail(build, error_text(&(struct error){0}), true);
    } else if (!inputs.compiled) {
        if (file_read(inputs.source, &build->code.blob) < 0)
            fail_to(build, "read", inputs.source, errno);
    } else {
        find_nvrtc(builder);
        build_compile(build, builder, candidate, &constants, &inputs, job->names,
                      job->capture.device.cc);
        build->label = label;
    }
    build_inputs_clear(&inputs);
}

void build_start_generated(struct build *build, struct builder *builder, const char *text,
                           const struct build_inputs *inputs, bool wants_ptx)
{
    *build = (struct build){0};
    int64_t cc = builder->job->capture.device.cc;
    uint64_t label = hash_text((uint64_t)cc, text);
    for (size_t i = 0; i < inputs->options.count; i++)
        label = hash_text(label, inputs->options.items[i]);
    if (build_cache_get(&builder->cache, label, &build->code))
        return;
    if (!find_nvrtc(builder)) {
        fail(build, error_text(&builder->absence), true);
        return;
    }
    start_compiler(
        build, builder,
        &(struct compilation){.text = text, .inputs = inputs, .cc = cc, .wants_ptx = wants_ptx});
    build->label = label;
}

bool build_is_ready(const struct build *build, int wait_ms)
{
    struct pollfd watch = {.fd = build->compiler.channel.socket, .events = POLLIN};
    return !build->compiler.process || poll(&watch, 1, wait_ms) > 0;
}

bool build_finish(struct build *build, struct builder *builder, double deadline)
{
    if (!build->compiler.process)
        return true;
    build->compiler.channel.abandoned = builder->abandoned;
    enum channel_result result = channel_receive(&build->compiler.channel, &build->code, deadline);
    child_stop(&build->compiler, CLOCK_NEVER);
    if (result == CHANNEL_CLOSED) {
        fail(build, "the compiler's process ended without an answer", true);
        record_put_flag(build->code.record, "unanswered", true);
    }
    const char *agreed = record_text(build->code.record, "agreed_error");
    if (agreed && *agreed)
        text_list_add(&builder->agreed_errors, strdup(agreed));
    if (result == CHANNEL_OK && build->label && !record_flag(build->code.record, "accidental"))
        build_cache_put(&builder->cache, build->label, &build->code);
    return result != CHANNEL_TIMEOUT;
}

void build_clear(struct build *build)
{
    child_stop(&build->compiler, CLOCK_NEVER);
    message_clear(&build->code);
}
