#include "preload/tuner/compile/nvcc_compile.h"

#include "policy/base/clock.h"
#include "preload/common/paths.h"
#include "preload/tuner/compile/nvcc_process.h"
#include "preload/tuner/compile/toolkits.h"

#include <errno.h>
#include <paths.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Numbered variables that start as the kernels' addresses, which instantiates them and shows their
 * symbols. */
#define KERNEL_VARIABLE "__ktune_kernel"

#define INCLUDE_OPTION "--include-path="

/* nvcc splits an option's value at commas, and then hands it to a shell. */
#define AWKWARD_CHARACTERS ",'\"`$\\"

struct nvcc_job {
    const struct compilation *compilation;
    const char *nvcc;
    struct text_list options;
    char *program;
    char *source;
    char *ptx;
    char *cubin;
    struct message *code;
};

static char *ask(const char *nvcc, const char *option)
{
    char *output;
    char *words[] = {(char *)nvcc, (char *)option};
    if (nvcc_process_run(&(struct text_list){.items = words, .count = COUNT_OF(words)}, &output))
        return output;
    free(output);
    return NULL;
}

static bool suits(const char *nvcc, const struct compilation *compilation)
{
    char *version = ask(nvcc, "--version");
    const char *release = version ? strstr(version, "release ") : NULL;
    bool is_loadable = release && strtol(release + strlen("release "), NULL, 10) <=
                                      toolkits_newest_major(compilation->driver_version);
    char *architectures = is_loadable ? ask(nvcc, "--list-gpu-code") : NULL;
    char *wanted = text_format("sm_%d\n", (int)compilation->cc);
    bool knows_gpu = architectures && wanted && strstr(architectures, wanted);
    free(wanted);
    free(architectures);
    free(version);
    return knows_gpu;
}

static char *find_nvcc(const struct compilation *compilation)
{
    struct text_list places = {0};
    toolkits_find_along(&places, "PATH", "nvcc");
    toolkits_find(&places, "bin/nvcc");
    char *nvcc = NULL;
    for (size_t i = 0; !nvcc && i < places.count; i++)
        if (suits(places.items[i], compilation))
            nvcc = strdup(places.items[i]);
    text_list_clear(&places);
    return nvcc;
}

static int fail_to(const struct nvcc_job *job, const char *action, const char *path,
                   struct error *error)
{
    error_format(error, "cannot %s %s: %s", action, path, strerror(errno));
    record_put_flag(job->code->record, "accidental", true);
    return -1;
}

/* Such as a missing host compiler, or one that this nvcc does not support. */
static bool blames_installation(const char *log)
{
    return !*log || (strstr(log, "nvcc fatal") && !strstr(log, "option")) ||
           strstr(log, "host_config.h") || strstr(log, "cannot start nvcc") ||
           strstr(log, "No space left");
}

static int translate(const struct nvcc_job *job, const char *phase, const char *input,
                     const char *output, struct error *error)
{
    const char *fixed[] = {job->nvcc,
                           phase,
                           input,
                           "-o",
                           output,
                           "--disable-warnings",
                           "--expt-relaxed-constexpr",
                           "--extended-lambda"};
    struct text_list command = {0};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        text_list_add(&command, strdup(fixed[i]));
    for (size_t i = 0; i < job->options.count; i++)
        text_list_add(&command, strdup(job->options.items[i]));
    char *log;
    bool succeeded = nvcc_process_run(&command, &log);
    const char *text = text_or_empty(log);
    record_put_flag(job->code->record, "accidental", !succeeded && blames_installation(text));
    int result =
        succeeded ? 0 : compilation_fail_with_log(*text ? text : "nvcc failed silently", error);
    free(log);
    text_list_clear(&command);
    return result;
}

static int write_ptx(const struct nvcc_job *job, const struct text_list *names, struct error *error)
{
    struct text_builder text = {0};
    text_append_format(&text, "#line 1 \"kernel\"\n");
    for (size_t i = 0; i < names->count; i++)
        text_append_format(&text, "__device__ auto " KERNEL_VARIABLE "%zu = %s;\n", i,
                           names->items[i]);
    char *naming = text_finish(&text);
    if (!naming)
        return error_no_memory(error);
    int result =
        file_publish(job->source, S_IRUSR | S_IWUSR, job->program, naming, strlen(naming)) < 0
            ? fail_to(job, "write", job->source, error)
            : translate(job, "-ptx", job->source, job->ptx, error);
    free(naming);
    return result;
}

/* The address is taken out again, so that the kernel is assembled as it would be without it. */
static void take_symbol(char *ptx, size_t index, json_object *record)
{
    char *assignment = text_format(KERNEL_VARIABLE "%zu = ", index);
    char *symbol = assignment ? strstr(ptx, assignment) : NULL;
    if (symbol) {
        symbol += strlen(assignment);
        size_t length = strcspn(symbol, ";");
        compilation_add_symbol(record, symbol, length);
        memset(symbol - strlen("= "), ' ', strlen("= ") + length);
    }
    free(assignment);
}

static int assemble(const struct nvcc_job *job, struct error *error)
{
    struct blob ptx;
    if (file_read(job->ptx, &ptx) < 0)
        return fail_to(job, "read", job->ptx, error);
    for (size_t i = 0; i < job->compilation->names.count; i++)
        take_symbol(ptx.data, i, job->code->record);
    if (job->compilation->wants_ptx)
        record_put_text(job->code->record, "ptx", ptx.data);
    int result = file_publish(job->ptx, S_IRUSR | S_IWUSR, "", ptx.data, ptx.size) < 0
                     ? fail_to(job, "write", job->ptx, error)
                     : translate(job, "-cubin", job->ptx, job->cubin, error);
    blob_clear(&ptx);
    if (result == 0 && file_read(job->cubin, &job->code->blob) < 0)
        return fail_to(job, "read", job->cubin, error);
    return result;
}

static void append_definition(struct text_builder *program, const char *assignment)
{
    int length = (int)strcspn(assignment, "=");
    text_append_format(program, "#define %.*s %s\n", length, assignment,
                       assignment[length] ? assignment + length + 1 : "1");
}

/* An awkward macro goes into the program instead, and an awkward directory gets a link. */
static void prepare(struct nvcc_job *job, const char *folder)
{
    struct text_list options = {0};
    struct text_builder program = {0};
    compilation_list_options(job->compilation, &options);
    for (size_t i = 0; i < options.count; i++) {
        const char *option = options.items[i];
        bool is_awkward = strpbrk(option, AWKWARD_CHARACTERS) != NULL;
        const char *directory = is_awkward ? text_after(option, INCLUDE_OPTION) : NULL;
        char *link = directory ? text_format("%s/include-%zu", folder, i) : NULL;
        if (is_awkward && text_after(option, "-D"))
            append_definition(&program, text_after(option, "-D"));
        else if (link && symlink(directory, link) == 0)
            text_list_add(&job->options, text_format(INCLUDE_OPTION "%s", link));
        else
            text_list_add(&job->options, strdup(option));
        free(link);
    }
    program.failed |= options.failed || job->options.failed;
    text_append_format(&program, "%s", job->compilation->text);
    job->program = text_finish(&program);
    text_list_clear(&options);
}

static int compile_in(const char *folder, struct nvcc_job job, struct error *error)
{
    const struct compilation *compilation = job.compilation;
    prepare(&job, folder);
    job.source = text_path(folder, "candidate.cu");
    job.ptx = text_path(folder, "candidate.ptx");
    job.cubin = text_path(folder, "candidate.cubin");
    /* The host compiler does not find its own parts without a PATH. */
    bool is_set = job.program && job.source && job.ptx && job.cubin &&
                  setenv("TMPDIR", folder, true) == 0 && setenv("PATH", _PATH_DEFPATH, false) == 0;
    int result = is_set ? write_ptx(&job, &compilation->names, error) : error_no_memory(error);
    if (is_set && result < 0 && compilation->names.count && compilation->name_is_guess)
        result = write_ptx(&job, &(struct text_list){0}, error);
    if (result == 0)
        result = assemble(&job, error);
    text_list_clear(&job.options);
    free(job.program);
    free(job.source);
    free(job.ptx);
    free(job.cubin);
    return result;
}

static _Noreturn void serve(const struct compilation *compilation, const struct channel *channel)
{
    struct message code = {.record = json_object_new_object()};
    struct error error = {0};
    record_put_flag(code.record, "accidental", true);
    char *nvcc = find_nvcc(compilation);
    if (!nvcc)
        error_format(&error, "no nvcc for this driver and sm_%d was found; put one on PATH",
                     (int)compilation->cc);
    char *folder = nvcc ? paths_make_temporary(&error) : NULL;
    if (!folder ||
        compile_in(folder, (struct nvcc_job){compilation, nvcc, .code = &code}, &error) < 0)
        record_put_text(code.record, "failure", error_text(&error));
    paths_remove_temporary(folder);
    channel_send(channel, &code, CLOCK_NEVER);
    _exit(0);
}

int nvcc_compile(const struct compilation *compilation, struct message *code, struct error *error)
{
    struct child child = {0};
    int cause = nvcc_process_fork(&child);
    if (!cause && !child.process)
        serve(compilation, &child.channel);
    *code = MESSAGE_EMPTY;
    bool answered = !cause && channel_receive(&child.channel, code, CLOCK_NEVER) == CHANNEL_OK;
    child_stop(&child, CLOCK_NEVER);
    if (answered) {
        const char *failure = record_text(code->record, "failure");
        return failure ? error_set(error, "%s", failure) : 0;
    }
    code->record = json_object_new_object();
    record_put_flag(code->record, "accidental", true);
    return error_set(error, "cannot run nvcc: %s", cause ? strerror(cause) : "it gave no answer");
}
