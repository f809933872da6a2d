#include "preload/tuner/launcher/census.h"

#include "preload/common/text.h"
#include "preload/tuner/launcher/notebook.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>

/* What a blank launch takes of its own. The rest of its time is the events'. */
#define EMPTY_KERNEL_US 1.0

#define MAX_BLANKS 64
#define MAX_KINDS (1 << 24)

struct process {
    int64_t id;
    FILE *samples;
    struct geometry **kinds;
    size_t kind_count;
    double *origins_us; /* By track. */
    size_t track_count;
    float blanks[MAX_BLANKS];
    size_t blank_count;
    double overhead_us;
};

/* Makes an array hold that index, with zeros in what is new. Null when out of memory. */
static void *reach(void *array, size_t *count, size_t index, size_t size)
{
    if (index < *count)
        return array;
    char *grown = index < MAX_KINDS ? reallocarray(array, 2 * index + 1, size) : NULL;
    if (!grown)
        return NULL;
    memset(grown + *count * size, 0, (2 * index + 1 - *count) * size);
    *count = 2 * index + 1;
    return grown;
}

static struct census_kernel *get_kernel(struct census *census, json_object *facts)
{
    char *key = text_format("%s %s", record_text_or(facts, "symbol", ""),
                            record_text_or(facts, "code", ""));
    struct census_kernel *kernel = NULL;
    if (key)
        HASH_FIND_STR(census->kernels, key, kernel);
    if (key && !kernel && (kernel = calloc(1, sizeof *kernel))) {
        kernel->key = key;
        HASH_ADD_KEYPTR(hh, census->kernels, key, strlen(key), kernel);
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

static char *geometry_key(json_object *facts)
{
    static const char *const names[] = {"grid",        "block", "cluster", "shared",
                                        "cooperative", "rule",  "reason"};
    json_object *parts = json_object_new_object();
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        record_share(parts, names[i], facts);
    const char *text = record_print(parts);
    char *key = text ? strdup(text) : NULL;
    json_object_put(parts);
    return key;
}

static void fill_geometry(struct geometry *geometry, json_object *facts)
{
    geometry->facts = json_object_get(facts);
    record_triple(facts, "grid", geometry->shape.grid);
    record_triple(facts, "block", geometry->shape.block);
    record_triple(facts, "cluster", geometry->shape.cluster);
    geometry->shape.shared = (uint32_t)record_integer(facts, "shared");
    geometry->shape.cooperative = record_flag(facts, "cooperative");
}

static struct geometry *get_geometry(struct census_kernel *kernel, json_object *facts)
{
    struct geometry *geometry = NULL;
    char *key = geometry_key(facts);
    if (!key)
        return NULL;
    HASH_FIND_STR(kernel->geometries, key, geometry);
    struct geometry *added = geometry ? NULL : malloc(sizeof *added);
    if (added) {
        *added = (struct geometry){.key = key, .kernel = kernel};
        HASH_ADD_KEYPTR(hh, kernel->geometries, key, strlen(key), added);
    }
    if (added && added->hh.tbl) {
        fill_geometry(added, facts);
        return added;
    }
    free(added);
    free(key);
    return geometry;
}

static bool add_kind(struct census *census, struct process *process, json_object *facts)
{
    size_t number = (size_t)record_integer(facts, "kind");
    struct geometry **kinds = reach(process->kinds, &process->kind_count, number, sizeof *kinds);
    if (!kinds)
        return false;
    process->kinds = kinds;
    process->id = record_integer(facts, "pid");
    struct census_kernel *kernel = get_kernel(census, facts);
    kinds[number] = kernel ? get_geometry(kernel, facts) : NULL;
    return kinds[number] != NULL;
}

static bool next_sample(const struct process *process, struct journal_sample *sample,
                        struct geometry **geometry)
{
    if (fread_unlocked(sample, sizeof *sample, 1, process->samples) != 1)
        return false;
    *geometry = sample->kind < process->kind_count ? process->kinds[sample->kind] : NULL;
    return true;
}

/* No kernel starts before it is launched, and some start at once. That ties the two clocks. */
static bool note_origin(struct process *process, const struct journal_sample *sample)
{
    double *origins =
        reach(process->origins_us, &process->track_count, sample->track, sizeof *origins);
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
    for (struct geometry *geometry; next_sample(process, &sample, &geometry);) {
        if (sample.state != SAMPLE_TIMED)
            continue;
        if (!note_origin(process, &sample))
            return false;
        if (sample.kind == JOURNAL_BLANK && process->blank_count < MAX_BLANKS)
            process->blanks[process->blank_count++] = sample.us;
        if (geometry && sample.slack_us == 0) {
            geometry->prompt_count++;
            geometry->prompt_us += sample.us;
        }
    }
    /* Disturbances only ever add to a blank, hence the lower quartile. */
    qsort(process->blanks, process->blank_count, sizeof *process->blanks, compare_floats);
    process->overhead_us = fmax(process->blanks[process->blank_count / 4] - EMPTY_KERNEL_US, 0);
    return true;
}

/* A launch that kept the GPU waiting counts as its geometry's others do, as far as the wait can
 * explain the difference. */
static double kernel_us(const struct process *process, const struct journal_sample *sample,
                        const struct geometry *geometry)
{
    double us = sample->us;
    if (geometry->prompt_count)
        us = fmin(
            us, fmax(us - sample->slack_us, geometry->prompt_us / (double)geometry->prompt_count));
    return fmax(us - process->overhead_us, fmin(us, EMPTY_KERNEL_US));
}

static void add_to_tally(struct tally *tally, uint32_t state, double us)
{
    tally->timed += state == SAMPLE_TIMED;
    tally->untimed += state == SAMPLE_UNTIMED;
    tally->captured += state == SAMPLE_CAPTURED;
    tally->us += us;
}

static void count(struct census *census, const struct process *process, census_listener *listener,
                  void *argument)
{
    uint64_t timed_before = census->tally.timed;
    struct journal_sample sample;
    for (struct geometry *geometry; next_sample(process, &sample, &geometry);) {
        if (!geometry)
            continue;
        double us = sample.state == SAMPLE_TIMED ? kernel_us(process, &sample, geometry) : 0;
        add_to_tally(&geometry->tally, sample.state, us);
        add_to_tally(&geometry->kernel->tally, sample.state, us);
        add_to_tally(&census->tally, sample.state, us);
        if (listener && sample.state == SAMPLE_TIMED && sample.track < process->track_count) {
            double end_us = process->origins_us[sample.track] + sample.gpu_us + sample.us;
            listener(argument, &(struct slice){geometry, &sample, process->id, end_us - us, us});
        }
    }
    census->processes++;
    census->uncalibrated += !process->blank_count && census->tally.timed > timed_before;
}

static FILE *open_part(const char *folder, const char *kinds_name, const char *suffix)
{
    int stem = (int)(strlen(kinds_name) - strlen(JOURNAL_KINDS));
    char *path = text_format("%s/%.*s%s", folder, stem, kinds_name, suffix);
    FILE *file = path ? fopen(path, "re") : NULL;
    free(path);
    return file;
}

static bool read_process(struct census *census, const char *folder, const char *name,
                         census_listener *listener, void *argument)
{
    FILE *kinds = open_part(folder, name, JOURNAL_KINDS);
    if (!kinds)
        return false;
    struct process process = {.samples = open_part(folder, name, JOURNAL_SAMPLES)};
    bool whole = process.samples != NULL;
    for (json_object *facts; whole && (facts = notebook_next(kinds)); json_object_put(facts))
        whole = add_kind(census, &process, facts);
    whole = whole && calibrate(&process) && fseek(process.samples, 0, SEEK_SET) == 0;
    if (whole)
        count(census, &process, listener, argument);
    fclose(kinds);
    if (process.samples)
        fclose(process.samples);
    free(process.kinds);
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

int census_read(struct census *census, const char *folder, census_listener *listener,
                void *argument, struct error *error)
{
    DIR *listing = opendir(folder);
    bool whole = listing != NULL;
    for (const struct dirent *entry; whole && (entry = readdir(listing));)
        if (text_ends_with(entry->d_name, JOURNAL_KINDS))
            whole = read_process(census, folder, entry->d_name, listener, argument);
    if (!whole)
        error_format(error, "cannot read the profile in %s: %s", folder, strerror(errno));
    if (listing)
        closedir(listing);
    HASH_SORT(census->kernels, BY_TIME);
    for (struct census_kernel *kernel = census->kernels; kernel; kernel = kernel->hh.next)
        HASH_SORT(kernel->geometries, BY_TIME);
    return whole ? 0 : -1;
}

static void free_kernel(struct census_kernel *kernel)
{
    struct geometry *geometry = kernel->geometries;
    HASH_CLEAR(hh, kernel->geometries);
    for (struct geometry *next; geometry; geometry = next) {
        next = geometry->hh.next;
        json_object_put(geometry->facts);
        free(geometry->key);
        free(geometry);
    }
    json_object_put(kernel->facts);
    free(kernel->key);
    free(kernel);
}

void census_clear(struct census *census)
{
    struct census_kernel *kernel = census->kernels;
    HASH_CLEAR(hh, census->kernels);
    while (kernel) {
        struct census_kernel *ended = kernel;
        kernel = kernel->hh.next;
        free_kernel(ended);
    }
    *census = (struct census){0};
}
