/* The usage of each program, with which a report begins. */
#include "preload/cli/report/data.h"

#include <stdlib.h>

static int compare_programs(const void *first, const void *second)
{
    const struct hot_kernels *left = first;
    const struct hot_kernels *right = second;
    int order = (left->time_s < right->time_s) - (left->time_s > right->time_s);
    return order ? order : strcmp(left->program, right->program);
}

int report_add_programs(struct report *report, const struct cache_listing *listing)
{
    size_t count = 0;
    for (size_t i = 0; i < listing->count; i++)
        count += listing->files[i].kind == CACHE_FILE_USAGE;
    report->programs = calloc(count + 1, sizeof *report->programs);
    if (!report->programs)
        return -1;
    for (size_t i = 0; i < listing->count; i++) {
        const struct cache_file *file = &listing->files[i];
        report->damaged_left_out += file->kind == CACHE_FILE_USAGE && !file->usage.program;
        if (!file->usage.program)
            continue;
        struct hot_kernels *program = &report->programs[report->program_count++];
        hot_kernels_add(program, &file->usage);
        if (hot_kernels_finish(program) < 0)
            return -1;
    }
    qsort(report->programs, report->program_count, sizeof *report->programs, compare_programs);
    return 0;
}

static json_object *times_to_record(const struct usage_times *times)
{
    static const struct record_member members[] = {
        RECORD_MEMBER("gpu_ms", usage_times, gpu_ms, 0),
        RECORD_MEMBER("saved_ms", usage_times, saved_ms, 0),
        RECORD_MEMBER("spent_ms", usage_times, spent_ms, 0),
        RECORD_MEMBER("tuning_ms", usage_times, tuning_ms, 0),
        {0},
    };
    return record_write(json_object_new_object(), members, times, 0);
}

static json_object *program_to_record(const struct hot_kernels *program)
{
    static const struct record_member members[] = {
        RECORD_MEMBER("program", hot_kernels, program, 0),
        RECORD_MEMBER("runs", hot_kernels, runs, 0),
        RECORD_MEMBER("time_s", hot_kernels, time_s, 0),
        {0},
    };
    static const struct record_member kernel_members[] = {
        RECORD_MEMBER("kernel", hot_kernel, name, 0),
        RECORD_MEMBER("symbol", hot_kernel, symbol, 0),
        RECORD_MEMBER("rule", hot_kernel, rule, 0),
        RECORD_MEMBER("automatic", hot_kernel, is_automatic, 0),
        RECORD_MEMBER("share", hot_kernel, share, 0),
        RECORD_MEMBER("launches", hot_kernel, launches, 0),
        RECORD_MEMBER("run_ms", hot_kernel, run_ms, 0),
        RECORD_MEMBER("saved_ms", hot_kernel, saved_ms, 0),
        RECORD_MEMBER("gain", hot_kernel, gain, RECORD_OPTIONAL),
        RECORD_MEMBER("reason", hot_kernel, reason, 0),
        {0},
    };
    json_object *record = record_write(json_object_new_object(), members, program, 0);
    record_put(record, "latest", times_to_record(&program->latest));
    record_put(record, "total", times_to_record(&program->total));
    record_write_list(record, "kernels", kernel_members, program->items, sizeof *program->items,
                      program->count);
    return record;
}

json_object *report_programs_to_list(const struct report *report)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < report->program_count; i++)
        record_append(list, program_to_record(&report->programs[i]));
    return list;
}
