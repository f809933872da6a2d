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

static void check_output(json_object *findings, bool as_page)
{
    struct blob output;
    FILE *stream = open_memstream(&output.data, &output.size);
    fuzz_assert(stream);
    if (as_page)
        findings_write_page(stream, findings);
    else
        findings_write_text(stream, findings, true);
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
    json_object *findings = findings_new(&listing, true);
    fuzz_assert(record_print(findings));
    check_output(findings, false);
    check_output(findings, true);
    json_object_put(findings);
    cache_listing_clear(&listing);
}
