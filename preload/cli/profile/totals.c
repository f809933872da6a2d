#include "preload/cli/profile/totals.h"

#include "preload/cli/journal_reader.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What a blank launch takes of its own. The rest of its time is the events'. */
#define EMPTY_KERNEL_US 1.0

#define MAX_BLANKS 64
#define MAX_GROUPS (1 << 24)

struct process {
    int64_t id;
    FILE *samples;
    struct shape_totals **groups;
    size_t group_count;
    double *origins_us; /* By track. */
    size_t track_count;
    float blanks[MAX_BLANKS];
    size_t blank_count;
    double overhead_us;
};

/* Makes an array hold that index, with zeros in what is new. Null when out of memory. */
static void *grow_to(void *array, size_t *count, size_t index, size_t size)
{
    if (index < *count)
        return array;
    char *grown = index < MAX_GROUPS ? reallocarray(array, 2 * index + 1, size) : NULL;
    if (!grown)
        return NULL;
    memset(grown + *count * size, 0, (2 * index + 1 - *count) * size);
    *count = 2 * index + 1;
    return grown;
}

static struct kernel_totals *get_kernel(struct profile_totals *totals, json_object *facts)
{
    char *key = text_format("%s %s", record_text_or(facts, "symbol", ""),
                            record_text_or(facts, "code", ""));
    struct kernel_totals *kernel = NULL;
    if (key)
        HASH_FIND_STR(totals->kernels, key, kernel);
    if (key && !kernel && (kernel = calloc(1, sizeof *kernel))) {
        kernel->key = key;
        HASH_ADD_KEYPTR(hh, totals->kernels, key, strlen(key), kernel);
        if (kernel->hh.tbl) {
            kernel->facts = json_object_get(facts);
            kernel->name = record_text_or(facts, "kernel", "?");
            return kernel;
        }
        free(kernel);
        kernel = NULL;
    }
    free(key);
    return kernel;
}

static char *group_key(json_object *facts)
{
    static const char *const names[] = {"grid",        "block", "cluster", "shared",
                                        "cooperative", "rule",  "reason"};
    json_object *parts = json_object_new_object();
    for (size_t i = 0; i < COUNT_OF(names); i++)
        record_share(parts, names[i], facts);
    const char *text = record_print(parts);
    char *key = text ? strdup(text) : NULL;
    json_object_put(parts);
    return key;
}

static void fill_group(struct shape_totals *group, json_object *facts)
{
    group->facts = json_object_get(facts);
    record_read(facts, record_shape, &group->shape);
}

static struct shape_totals *get_group(struct kernel_totals *kernel, json_object *facts)
{
    struct shape_totals *group = NULL;
    char *key = group_key(facts);
    if (!key)
        return NULL;
    HASH_FIND_STR(kernel->groups, key, group);
    struct shape_totals *added = group ? NULL : malloc(sizeof *added);
    if (added) {
        *added = (struct shape_totals){.key = key, .kernel = kernel};
        HASH_ADD_KEYPTR(hh, kernel->groups, key, strlen(key), added);
    }
    if (added && added->hh.tbl) {
        fill_group(added, facts);
        return added;
    }
    free(added);
    free(key);
    return group;
}

static bool add_group(struct profile_totals *totals, struct process *process, json_object *facts)
{
    size_t number = (size_t)record_integer(facts, "kind");
    struct shape_totals **groups =
        grow_to(process->groups, &process->group_count, number, sizeof *groups);
    if (!groups)
        return false;
    process->groups = groups;
    process->id = record_integer(facts, "pid");
    if (!totals->gpu_facts)
        totals->gpu_facts = json_object_get(facts);
    totals->has_other_gpus |= !text_equals(record_text(facts, JOURNAL_GPU_KIND),
                                           record_text(totals->gpu_facts, JOURNAL_GPU_KIND));
    struct kernel_totals *kernel = get_kernel(totals, facts);
    groups[number] = kernel ? get_group(kernel, facts) : NULL;
    return groups[number] != NULL;
}

static bool next_sample(const struct process *process, struct journal_sample *sample,
                        struct shape_totals **group)
{
    if (fread_unlocked(sample, sizeof *sample, 1, process->samples) != 1)
        return false;
    *group = sample->group < process->group_count ? process->groups[sample->group] : NULL;
    return true;
}

/* No kernel starts before it is launched, and some start at once. That ties the two clocks. */
static bool note_origin(struct process *process, const struct journal_sample *sample)
{
    double *origins =
        grow_to(process->origins_us, &process->track_count, sample->track, sizeof *origins);
    if (!origins)
        return false;
    process->origins_us = origins;
    origins[sample->track] = fmax(origins[sample->track], sample->host_us - sample->gpu_us);
    return true;
}

static int compare_floats(const void *one, const void *other)
{
    float difference = *(const float *)one - *(const float *)other;
    return (difference > 0) - (difference < 0);
}

static bool calibrate(struct process *process)
{
    struct journal_sample sample;
    for (struct shape_totals *group; next_sample(process, &sample, &group);) {
        if (sample.state != SAMPLE_TIMED)
            continue;
        if (!note_origin(process, &sample))
            return false;
        if (sample.group == JOURNAL_BLANK && process->blank_count < MAX_BLANKS)
            process->blanks[process->blank_count++] = sample.us;
        if (group && sample.slack_us == 0) {
            group->prompt_count++;
            group->prompt_us += sample.us;
        }
    }
    /* Disturbances only ever add to a blank, hence the lower quartile. */
    qsort(process->blanks, process->blank_count, sizeof *process->blanks, compare_floats);
    process->overhead_us = fmax(process->blanks[process->blank_count / 4] - EMPTY_KERNEL_US, 0);
    return true;
}

/* A launch that kept the GPU waiting counts as its shape's others do, as far as the wait can
 * explain the difference. */
static double kernel_us(const struct process *process, const struct journal_sample *sample,
                        const struct shape_totals *group)
{
    double us = sample->us;
    if (group->prompt_count)
        us = fmin(us, fmax(us - sample->slack_us, group->prompt_us / (double)group->prompt_count));
    return fmax(us - process->overhead_us, fmin(us, EMPTY_KERNEL_US));
}

static void add_to_tally(struct tally *tally, const struct journal_sample *sample, double us)
{
    uint32_t state = sample->state;
    if (state == SAMPLE_TIMED && sample->bytes) {
        tally->sized++;
        tally->sized_us += us;
        tally->bytes += (double)sample->bytes;
    }
    tally->timed += state == SAMPLE_TIMED;
    tally->untimed += state == SAMPLE_UNTIMED;
    tally->captured += state == SAMPLE_CAPTURED;
    tally->us += us;
}

static void count(struct profile_totals *totals, const struct process *process,
                  launch_listener *listener, void *argument)
{
    uint64_t timed_before = totals->tally.timed;
    struct journal_sample sample;
    for (struct shape_totals *group; next_sample(process, &sample, &group);) {
        if (!group)
            continue;
        double us = sample.state == SAMPLE_TIMED ? kernel_us(process, &sample, group) : 0;
        add_to_tally(&group->tally, &sample, us);
        add_to_tally(&group->kernel->tally, &sample, us);
        add_to_tally(&totals->tally, &sample, us);
        if (sample.state == SAMPLE_TIMED && sample.bytes > totals->most_bytes)
            totals->most_bytes = sample.bytes;
        if (listener && sample.state == SAMPLE_TIMED && sample.track < process->track_count) {
            double end_us = process->origins_us[sample.track] + sample.gpu_us + sample.us;
            listener(argument,
                     &(struct profiled_launch){group, &sample, process->id, end_us - us, us});
        }
    }
    totals->processes++;
    totals->uncalibrated += !process->blank_count && totals->tally.timed > timed_before;
}

static FILE *open_part(const char *folder, const char *groups_name, const char *suffix)
{
    int stem = (int)(strlen(groups_name) - strlen(JOURNAL_GROUPS));
    char *path = text_format("%s/%.*s%s", folder, stem, groups_name, suffix);
    FILE *file = path ? fopen(path, "re") : NULL;
    free(path);
    return file;
}

static bool read_process(struct profile_totals *totals, const char *folder, const char *name,
                         launch_listener *listener, void *argument)
{
    FILE *groups = open_part(folder, name, JOURNAL_GROUPS);
    if (!groups)
        return false;
    struct process process = {.samples = open_part(folder, name, JOURNAL_SAMPLES)};
    bool whole = process.samples != NULL;
    for (json_object *facts; whole && (facts = journal_read_record(groups)); json_object_put(facts))
        whole = add_group(totals, &process, facts);
    whole = whole && calibrate(&process) && fseek(process.samples, 0, SEEK_SET) == 0;
    if (whole)
        count(totals, &process, listener, argument);
    fclose(groups);
    if (process.samples)
        fclose(process.samples);
    free(process.groups);
    free(process.origins_us);
    return whole;
}

static int compare_tallies(const struct tally *one, const struct tally *other)
{
    if (one->us != other->us)
        return one->us < other->us ? 1 : -1;
    return (tally_launches(one) < tally_launches(other)) -
           (tally_launches(one) > tally_launches(other));
}

#define BY_TIME(one, other) compare_tallies(&(one)->tally, &(other)->tally)

int totals_read(struct profile_totals *totals, const char *folder, launch_listener *listener,
                void *argument, struct error *error)
{
    DIR *listing = opendir(folder);
    bool whole = listing != NULL;
    for (const struct dirent *entry; whole && (entry = readdir(listing));)
        if (text_ends_with(entry->d_name, JOURNAL_GROUPS))
            whole = read_process(totals, folder, entry->d_name, listener, argument);
    if (!whole)
        error_format(error, "cannot read the profile in %s: %s", folder, strerror(errno));
    if (listing)
        closedir(listing);
    HASH_SORT(totals->kernels, BY_TIME);
    for (struct kernel_totals *kernel = totals->kernels; kernel; kernel = kernel->hh.next)
        HASH_SORT(kernel->groups, BY_TIME);
    return whole ? 0 : -1;
}

static void free_kernel(struct kernel_totals *kernel)
{
    struct shape_totals *group = kernel->groups;
    HASH_CLEAR(hh, kernel->groups);
    for (struct shape_totals *next; group; group = next) {
        next = group->hh.next;
        json_object_put(group->facts);
        free(group->key);
        free(group);
    }
    json_object_put(kernel->facts);
    free(kernel->key);
    free(kernel);
}

void totals_clear(struct profile_totals *totals)
{
    struct kernel_totals *kernel = totals->kernels;
    HASH_CLEAR(hh, totals->kernels);
    while (kernel) {
        struct kernel_totals *ended = kernel;
        kernel = kernel->hh.next;
        free_kernel(ended);
    }
    json_object_put(totals->gpu_facts);
    *totals = (struct profile_totals){0};
}
