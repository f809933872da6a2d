/* The input is what `ktune report` finds in a cache: a decision, its note, a decision for
 * another version of the rule, and a program's usage. */
#include "preload/cli/report/data.h"
#include "tests/fuzz/support/rules.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const files[] = {
    "cache/decisions/0000000000000001/000000000000000a.json",
    "cache/decisions/0000000000000001/000000000000000a.note",
    "cache/decisions/0000000000000002/000000000000000a.json",
    "cache/usage/000000000000000b.json",
};

/* The seeds hold this tag and an escape character, and neither may reach the reader as it is. */
#define TAG "<blink"

static void check_output(const struct report *report, bool as_page)
{
    struct blob output;
    FILE *stream = open_memstream(&output.data, &output.size);
    fuzz_assert(stream);
    if (as_page)
        report_write_html(stream, report);
    else
        report_write_text(stream, report, true);
    fuzz_assert(fclose(stream) == 0);
    fuzz_assert(!strstr(output.data, as_page ? TAG : "\033"));
    free(output.data);
}

static void check_numbers(const struct hot_kernels *program)
{
    for (size_t i = 0; i < program->count; i++) {
        const struct hot_kernel *kernel = &program->items[i];
        fuzz_assert(kernel->share >= 0 && kernel->share <= 1);
        fuzz_assert(kernel->reason ? kernel->gain == 0
                                   : isfinite(kernel->gain) && kernel->gain >= 1);
    }
}

/* A checksum would keep nearly every input from this writer. */
static void check_policy(struct report *report)
{
    for (size_t i = 0; i < report->entry_count; i++)
        report->entries[i].stored.is_altered = false;
    struct blob output;
    struct error error = {0};
    FILE *stream = open_memstream(&output.data, &output.size);
    fuzz_assert(stream);
    bool is_written = report_write_policy(stream, report, &error) == 0;
    fuzz_assert(fclose(stream) == 0 && is_written == (output.size > 0));
    if (is_written) {
        fuzz_write(RULES_FILE, output);
        struct policy *policy = rules_load();
        fuzz_assert(policy);
        policy_free(policy);
    }
    error_clear(&error);
    free(output.data);
}

void fuzz_one(struct blob input)
{
    for (size_t i = 0; i < COUNT_OF(files); i++)
        fuzz_write(files[i], fuzz_split(&input));
    struct cache_listing listing;
    struct error error = {0};
    fuzz_assert(cache_listing_read(&listing, &error) == 0);
    struct report report;
    fuzz_assert(report_fill(&report, &listing, true) == 0);
    json_object *record = report_to_record(&report);
    fuzz_assert(record_print(record));
    json_object_put(record);
    check_output(&report, false);
    check_output(&report, true);
    for (size_t i = 0; i < report.program_count; i++)
        check_numbers(&report.programs[i]);
    check_policy(&report);
    report_clear(&report);
    cache_listing_clear(&listing);
}
