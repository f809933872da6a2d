#include "preload/cli/hot_kernels.h"

#include "preload/cli/kernel_labels.h"
#include "preload/common/demangle.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* More than one process can list. Summing and naming take time by the square of their number. */
#define MOST_KERNELS 256

#define SHORTEST_MS 0.001
#define LONGEST_MS 1e12

static double sound_time(double ms)
{
    return ms >= SHORTEST_MS && ms <= LONGEST_MS ? ms : 0;
}

static int64_t add_count(int64_t sum, int64_t count)
{
    return count > 0 && count <= INT64_MAX - sum ? sum + count : sum;
}

static void add_times(struct usage_times *sum, const struct usage_times *times)
{
    sum->gpu_ms += sound_time(times->gpu_ms);
    sum->saved_ms += sound_time(times->saved_ms);
    sum->spent_ms += sound_time(times->spent_ms);
    sum->tuning_ms += sound_time(times->tuning_ms);
}

static struct hot_kernel *get_kernel(struct hot_kernels *sum, const struct kernel_usage *usage)
{
    for (size_t i = 0; i < sum->count; i++)
        if (strcmp(sum->items[i].symbol, usage->symbol) == 0)
            return &sum->items[i];
    if (sum->count == MOST_KERNELS)
        return NULL;
    struct hot_kernel *items = reallocarray(sum->items, sum->count + 1, sizeof *items);
    sum->failed |= !items;
    if (!items)
        return NULL;
    sum->items = items;
    items[sum->count] =
        (struct hot_kernel){usage->symbol, usage->rule, .is_automatic = usage->is_automatic};
    return &items[sum->count++];
}

/* `weight` is the process's part of the GPU time of all so far. */
static void add_kernel(struct hot_kernel *kernel, const struct kernel_usage *usage, double weight)
{
    double run_ms = sound_time(usage->run_ms);
    kernel->launches = add_count(kernel->launches, usage->launches);
    kernel->run_ms += run_ms;
    kernel->saved_ms += sound_time(usage->saved_ms);
    if (usage->share > 0 && isfinite(usage->share))
        kernel->share = fmin(kernel->share + weight * usage->share, 1);
    if (usage->reason && *usage->reason && run_ms >= kernel->reason_ms) {
        kernel->reason = usage->reason;
        kernel->reason_ms = run_ms;
    }
}

void hot_kernels_add(struct hot_kernels *sum, const struct program_usage *usage)
{
    double earlier_ms = usage_original_ms(&sum->latest);
    sum->program = usage->program;
    sum->time_s = usage->time_s;
    sum->runs = add_count(sum->runs, usage->runs);
    add_times(&sum->latest, &usage->latest);
    add_times(&sum->total, &usage->total);
    double weight = earlier_ms > 0 ? 1 - earlier_ms / usage_original_ms(&sum->latest) : 1;
    for (size_t i = 0; i < sum->count; i++)
        sum->items[i].share *= 1 - weight;
    for (size_t i = 0; i < usage->kernel_count; i++) {
        const struct kernel_usage *own = &usage->kernels[i];
        /* What a process tells of itself has no `last_run`. */
        bool is_latest = !own->last_run || own->last_run == usage->runs;
        struct hot_kernel *kernel = is_latest ? get_kernel(sum, own) : NULL;
        if (kernel)
            add_kernel(kernel, own, weight);
    }
}

static int compare_kernels(const void *first, const void *second)
{
    const struct hot_kernel *left = first;
    const struct hot_kernel *right = second;
    int order = (left->share < right->share) - (left->share > right->share);
    return order ? order : strcmp(left->symbol, right->symbol);
}

static void find_gain(struct hot_kernel *kernel)
{
    if (kernel->run_ms > 0 && kernel->saved_ms > 0) {
        kernel->gain = (kernel->run_ms + kernel->saved_ms) / kernel->run_ms;
        kernel->reason = NULL;
    } else if (!kernel->reason) {
        kernel->reason = "it gained nothing";
    }
}

int hot_kernels_finish(struct hot_kernels *sum)
{
    if (sum->count)
        qsort(sum->items, sum->count, sizeof *sum->items, compare_kernels);
    for (size_t i = 0; i < sum->count; i++)
        text_list_add(&sum->names, demangle(sum->items[i].symbol));
    kernel_labels_add(&sum->labels, &sum->names);
    if (sum->failed || sum->labels.failed) {
        sum->count = 0;
        return -1;
    }
    for (size_t i = 0; i < sum->count; i++) {
        sum->items[i].name = sum->names.items[i];
        sum->items[i].label = sum->labels.items[i];
        find_gain(&sum->items[i]);
    }
    return 0;
}

void hot_kernels_clear(struct hot_kernels *sum)
{
    free(sum->items);
    text_list_clear(&sum->names);
    text_list_clear(&sum->labels);
}

static struct phrase format_amount(double ms)
{
    return ms > 0 ? format_time(ms * 1e3) : (struct phrase){"nothing"};
}

struct phrase hot_kernels_format_times(const struct usage_times *times)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text,
             "the kernels took %.24s; tuning saved %.24s and cost %.24s",
             format_time(times->gpu_ms * 1e3).text, format_amount(times->saved_ms).text,
             format_amount(times->spent_ms).text);
    return phrase;
}
