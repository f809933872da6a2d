/* The input is what `ktune report` finds in a cache: a decision, its note, and a decision for
 * another version of the rule. */
#include "preload/cli/report/data.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

static const char *const files[] = {
    "cache/decisions/0000000000000001/000000000000000a.json",
    "cache/decisions/0000000000000001/000000000000000a.note",
    "cache/decisions/0000000000000002/000000000000000a.json",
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
    report_clear(&report);
    cache_listing_clear(&listing);
}
