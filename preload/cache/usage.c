#include "preload/cache/usage.h"

#include "policy/base/hash.h"
#include "preload/cache/cache_entry.h"

#include <math.h>
#include <stdlib.h>

/* An interpreter is one program, whatever it runs. */
#define MAX_KERNELS 256

static const struct record_member program_members[] = {
    RECORD_MEMBER("program", program_usage, program, 0),
    RECORD_MEMBER("runs", program_usage, runs, 0),
    RECORD_MEMBER("time_s", program_usage, time_s, 0),
    RECORD_MEMBER("gpu_ms", program_usage, latest.gpu_ms, 0),
    RECORD_MEMBER("saved_ms", program_usage, latest.saved_ms, 0),
    RECORD_MEMBER("spent_ms", program_usage, latest.spent_ms, 0),
    RECORD_MEMBER("tuning_ms", program_usage, latest.tuning_ms, 0),
    RECORD_MEMBER("total_gpu_ms", program_usage, total.gpu_ms, 0),
    RECORD_MEMBER("total_saved_ms", program_usage, total.saved_ms, 0),
    RECORD_MEMBER("total_spent_ms", program_usage, total.spent_ms, 0),
    RECORD_MEMBER("total_tuning_ms", program_usage, total.tuning_ms, 0),
    {0},
};

static const struct record_member kernel_members[] = {
    RECORD_MEMBER("symbol", kernel_usage, symbol, 0),
    RECORD_MEMBER("rule", kernel_usage, rule, 0),
    RECORD_MEMBER("automatic", kernel_usage, is_automatic, 0),
    RECORD_MEMBER("launches", kernel_usage, launches, 0),
    RECORD_MEMBER("overlap_launches", kernel_usage, overlap_launches, RECORD_OPTIONAL),
    RECORD_MEMBER("run_ms", kernel_usage, run_ms, 0),
    RECORD_MEMBER("saved_ms", kernel_usage, saved_ms, 0),
    RECORD_MEMBER("share", kernel_usage, share, 0),
    RECORD_MEMBER("reason", kernel_usage, reason, 0),
    RECORD_MEMBER("undecided_ms", kernel_usage, undecided_ms, 0),
    RECORD_MEMBER("total_ms", kernel_usage, total_ms, 0),
    RECORD_MEMBER("has_winner", kernel_usage, has_winner, 0),
    RECORD_MEMBER("failures", kernel_usage, failures, RECORD_OPTIONAL),
    RECORD_MEMBER("last_run", kernel_usage, last_run, 0),
    {0},
};

json_object *usage_write(const struct program_usage *usage)
{
    json_object *record = json_object_new_object();
    record_put_integer(record, "format", CACHE_FORMAT);
    record_write(record, program_members, usage, 0);
    record_write_list(record, "kernels", kernel_members, usage->kernels, sizeof *usage->kernels,
                      usage->kernel_count);
    return record;
}

void usage_read(struct program_usage *usage, json_object *record)
{
    *usage = (struct program_usage){.record = record};
    if (record_integer(record, "format") != CACHE_FORMAT || !record_text(record, "program"))
        return;
    record_read(record, program_members, usage);
    if (usage->runs < 0 || usage->runs > INT32_MAX)
        usage->runs = 0;
    size_t count = 0;
    usage->kernels =
        record_read_list(record, "kernels", kernel_members, sizeof *usage->kernels, &count);
    for (size_t i = 0; usage->kernels && i < count; i++)
        if (usage->kernels[i].symbol)
            usage->kernels[usage->kernel_count++] = usage->kernels[i];
}

void usage_load(struct program_usage *usage, const char *path)
{
    struct blob file = {0};
    usage_read(usage, path && file_read(path, &file) == 0 ? record_parse(file.data) : NULL);
    blob_clear(&file);
}

void usage_clear(struct program_usage *usage)
{
    free(usage->kernels);
    json_object_put(usage->record);
    *usage = (struct program_usage){0};
}

char *usage_path(const char *program)
{
    return cache_usage_path(hash_text(0, program));
}

const struct kernel_usage *usage_find(const struct program_usage *usage, const char *symbol)
{
    for (size_t i = 0; i < usage->kernel_count; i++)
        if (strcmp(usage->kernels[i].symbol, symbol) == 0)
            return &usage->kernels[i];
    return NULL;
}

static void add_kernels(struct program_usage *sum, const struct program_usage *run,
                        const struct program_usage *earlier)
{
    for (size_t i = 0; i < run->kernel_count && sum->kernel_count < MAX_KERNELS; i++) {
        struct kernel_usage kernel = run->kernels[i];
        const struct kernel_usage *known = usage_find(earlier, kernel.symbol);
        if (known) {
            kernel.undecided_ms += known->undecided_ms;
            kernel.total_ms += known->total_ms;
        }
        kernel.undecided_ms = fmax(kernel.undecided_ms, 0);
        kernel.last_run = sum->runs;
        sum->kernels[sum->kernel_count++] = kernel;
    }
    for (size_t i = 0; i < earlier->kernel_count && sum->kernel_count < MAX_KERNELS; i++)
        if (!usage_find(run, earlier->kernels[i].symbol))
            sum->kernels[sum->kernel_count++] = earlier->kernels[i];
}

void usage_add_run(const struct program_usage *run)
{
    char *path = usage_path(run->program);
    struct program_usage earlier;
    usage_load(&earlier, path);
    struct program_usage sum = *run;
    sum.runs = earlier.runs + 1;
    sum.total.gpu_ms += earlier.total.gpu_ms;
    sum.total.saved_ms += earlier.total.saved_ms;
    sum.total.spent_ms += earlier.total.spent_ms;
    sum.total.tuning_ms += earlier.total.tuning_ms;
    sum.kernel_count = 0;
    sum.kernels = calloc(MAX_KERNELS, sizeof *sum.kernels);
    if (sum.kernels) {
        add_kernels(&sum, run, &earlier);
        json_object *record = usage_write(&sum);
        cache_write(path, record_print(record), "\n", 1);
        json_object_put(record);
    }
    free(sum.kernels);
    usage_clear(&earlier);
    free(path);
}
