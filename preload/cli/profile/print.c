#include "preload/cli/profile/print.h"

#include "policy/base/chars.h"
#include "preload/cli/profile/brief_name.h"

#include <inttypes.h>
#include <math.h>

#define MOST_KERNELS 20
#define MOST_SHAPES 3
#define NAME_WIDTH 120
#define RULE_WIDTH 60
#define INDENT "        "

static void print_tally(FILE *stream, const struct tally *tally, const struct tally *whole)
{
    if (tally->timed)
        fprintf(stream, "%5.1f%% %9s %9" PRIu64 " %9s  ", 100 * tally_share(tally, whole),
                format_time(tally->us).text, tally_launches(tally),
                format_time(tally_mean_us(tally)).text);
    else
        fprintf(stream, "%6s %9s %9" PRIu64 " %9s  ", "-", "-", tally_launches(tally), "-");
}

static void print_rule(FILE *stream, json_object *facts)
{
    const char *rule = record_text(facts, "rule");
    const char *reason = record_text(facts, "reason");
    if (rule)
        fprintf(stream, "%srule %s%s", reason ? "not by " : "", format_short(rule, RULE_WIDTH).text,
                reason ? ": " : "");
    fprintf(stream, "%s%s\n", rule ? "" : "no rule: ", reason ? reason : "");
}

static void print_speed(FILE *stream, const struct tally *tally, const struct copy_speed *copy)
{
    fprintf(stream, "%.0f GB/s", tally_bytes_per_us(tally) / 1e3);
    if (copy->bytes_per_us)
        fprintf(stream, ", %.0f%% of a copy", 100 * tally_bytes_per_us(tally) / copy->bytes_per_us);
}

/* What the launches whose bytes are known take beyond a copy of those. */
static double excess_us(const struct tally *tally, const struct copy_speed *copy)
{
    return copy->bytes_per_us ? fmax(tally->sized_us - tally->bytes / copy->bytes_per_us, 0) : 0;
}

static void print_bytes(FILE *stream, const struct tally *tally, const struct tally *whole,
                        const struct copy_speed *copy)
{
    if (!tally->sized)
        return;
    fputs(INDENT, stream);
    print_speed(stream, tally, copy);
    if (tally->sized < tally->timed)
        fprintf(stream, ", in %s of known size", format_count(tally->sized, "launch").text);
    if (excess_us(tally, copy) > 0)
        fprintf(stream, "; a copy's speed would save %.1f%% of the GPU time",
                100 * excess_us(tally, copy) / whole->us);
    fputc('\n', stream);
}

static void print_group(FILE *stream, const struct shape_totals *group,
                        const struct copy_speed *copy)
{
    const struct shape *shape = &group->shape;
    fprintf(stream, INDENT "grid %s, block %s", format_dimensions(shape->grid).text,
            format_dimensions(shape->block).text);
    if (shape->cluster[0])
        fprintf(stream, ", cluster %s", format_dimensions(shape->cluster).text);
    if (shape->shared)
        fprintf(stream, ", %" PRIu32 " B dynamic shared", shape->shared);
    if (shape->cooperative)
        fputs(", cooperative", stream);
    if (record_get(group->facts, "occupancy"))
        fprintf(stream, ", occupancy %" PRId64 "%%", record_integer(group->facts, "occupancy"));
    fprintf(stream, ": %s", format_count(tally_launches(&group->tally), "launch").text);
    if (group->tally.timed)
        fprintf(stream, " of %s", format_time(tally_mean_us(&group->tally)).text);
    if (group->tally.captured + group->tally.untimed)
        fprintf(stream, " (%" PRIu64 " not timed)", group->tally.captured + group->tally.untimed);
    if (group->tally.sized) {
        fputs(", ", stream);
        print_speed(stream, &group->tally, copy);
    }
    fputs("; ", stream);
    print_rule(stream, group->facts);
}

static void print_details(FILE *stream, const struct kernel_totals *kernel,
                          const struct copy_speed *copy, bool all)
{
    json_object *facts = kernel->facts;
    fprintf(stream, INDENT "%" PRId64 " registers, ", record_integer(facts, "registers"));
    if (record_integer(facts, "static_shared"))
        fprintf(stream, "%" PRId64 " B static shared, ", record_integer(facts, "static_shared"));
    fprintf(stream, "code %s\n", record_text_or(facts, "code", "unknown"));
    size_t count = 0;
    for (const struct shape_totals *each = kernel->groups; each; each = each->hh.next)
        if (tally_launches(&each->tally) && (++count <= MOST_SHAPES || all))
            print_group(stream, each, copy);
    if (count > MOST_SHAPES && !all)
        fprintf(stream, INDENT "and %s\n", format_count(count - MOST_SHAPES, "more shape").text);
}

static void print_name(FILE *stream, const char *name, bool all)
{
    if (all)
        chars_print(stream, name, strlen(name), " ");
    fprintf(stream, "%s\n", all ? "" : brief_name(name, NAME_WIDTH).text);
}

void print_profile_gaps(FILE *stream, const struct profile_totals *totals, const char *prefix)
{
    const struct tally *tally = &totals->tally;
    if (tally->captured)
        fprintf(stream, "%sNot timed: the replays of %s that ktune leaves alone.\n", prefix,
                format_count(tally->captured, "graph node").text);
    if (tally->untimed)
        fprintf(stream,
                "%sNot timed: %s whose process or context ended or failed first, or whose graph "
                "has many branches.\n",
                prefix, format_count(tally->untimed, "launch").text);
    if (totals->uncalibrated)
        fprintf(stream, "%sIn %s the times include some microseconds of launch latency.\n", prefix,
                format_count(totals->uncalibrated, "process").text);
}

static void print_copy(FILE *stream, const struct copy_speed *copy)
{
    if (copy->bytes_per_us)
        fprintf(stream, "A copy of %d MiB on this GPU reads and writes %.0f GB/s in all.\n",
                COPY_SPEED_MIB, copy->bytes_per_us / 1e3);
    else if (copy->failure.message)
        fprintf(stream, "A copy's speed is not known: %s.\n",
                format_short(copy->failure.message, SIZE_MAX).text);
}

void print_profile(FILE *stream, const struct profile_totals *totals, const struct copy_speed *copy,
                   bool all)
{
    const struct tally *whole = &totals->tally;
    fprintf(stream, "\nGPU time: %s, from %s in %s\n\n%6s %9s %9s %9s  Kernel\n",
            format_time(whole->us).text, format_count(tally_launches(whole), "launch").text,
            format_count(totals->processes, "process").text, "Share", "Time", "Launches", "Mean");
    size_t count = 0;
    struct tally rest = {0};
    for (const struct kernel_totals *kernel = totals->kernels; kernel; kernel = kernel->hh.next) {
        if (!tally_launches(&kernel->tally))
            continue;
        if (++count > MOST_KERNELS && !all) {
            rest.us += kernel->tally.us;
            continue;
        }
        print_tally(stream, &kernel->tally, whole);
        print_name(stream, kernel->name, all);
        print_bytes(stream, &kernel->tally, whole, copy);
        print_details(stream, kernel, copy, all);
    }
    if (count > MOST_KERNELS && !all)
        fprintf(stream, "%5.1f%% in %s; --all lists them\n", 100 * tally_share(&rest, whole),
                format_count(count - MOST_KERNELS, "more kernel").text);
    print_copy(stream, copy);
    print_profile_gaps(stream, totals, "");
}

static json_object *tally_record(const struct tally *tally)
{
    json_object *record = json_object_new_object();
    record_put_integer(record, "launches", (int64_t)tally_launches(tally));
    record_put_integer(record, "captured", (int64_t)tally->captured);
    record_put_integer(record, "untimed", (int64_t)tally->untimed);
    record_put_time(record, "total_us", tally->us);
    record_put_time(record, "mean_us", tally_mean_us(tally));
    if (tally->sized) {
        record_put_integer(record, "sized", (int64_t)tally->sized);
        record_put_time(record, "gb_per_s", tally_bytes_per_us(tally) / 1e3);
    }
    return record;
}

static json_object *share_facts(json_object *record, json_object *facts, const char *const *names)
{
    for (; *names; names++)
        record_share(record, *names, facts);
    return record;
}

static json_object *kernel_record(const struct kernel_totals *kernel, const struct tally *whole)
{
    static const char *const of_kernel[] = {"kernel",    "symbol",        "code", "object",
                                            "registers", "static_shared", NULL};
    static const char *const of_group[] = {"grid",      "block", "cluster", "shared", "cooperative",
                                           "occupancy", "rule",  "reason",  NULL};
    json_object *record = share_facts(tally_record(&kernel->tally), kernel->facts, of_kernel);
    record_put_time(record, "percent", 100 * tally_share(&kernel->tally, whole));
    json_object *list = json_object_new_array();
    for (const struct shape_totals *each = kernel->groups; each; each = each->hh.next)
        if (tally_launches(&each->tally))
            record_append(list, share_facts(tally_record(&each->tally), each->facts, of_group));
    record_put(record, "geometries", list);
    return record;
}

void print_profile_json(FILE *stream, const struct profile_totals *totals,
                        const struct copy_speed *copy)
{
    json_object *record = tally_record(&totals->tally);
    record_put_integer(record, "processes", (int64_t)totals->processes);
    record_put_integer(record, "uncalibrated", (int64_t)totals->uncalibrated);
    if (copy->bytes_per_us)
        record_put_time(record, "copy_gb_per_s", copy->bytes_per_us / 1e3);
    json_object *list = json_object_new_array();
    for (const struct kernel_totals *kernel = totals->kernels; kernel; kernel = kernel->hh.next)
        if (tally_launches(&kernel->tally))
            record_append(list, kernel_record(kernel, &totals->tally));
    record_put(record, "kernels", list);
    const char *text = record_print(record);
    fprintf(stream, "%s\n", text ? text : "null");
    json_object_put(record);
}
