/* The input is a capture's manifest. It is fitted to a few rules, as `ktune tune` would. */
#include "preload/capture/buffers.h"
#include "tests/fuzz/support/rules.h"

#include <string.h>

static const char rules[] = "kernels:\n"
                            "- {match: k, variants: {}}\n"
                            "- {match: k, variants: {}, args: 'const float *x', globals: table}\n"
                            "- {match: k, variants: {}, args: 'float x[n], char y[n], int n'}\n";

static bool read_manifest(struct capture *capture, json_object *record)
{
    struct error error = {0};
    bool read = capture_from_record(capture, record, &error) == 0;
    fuzz_assert(read || error.message);
    error_clear(&error);
    return read;
}

static void check_rewritten(const struct capture *capture)
{
    struct capture again;
    json_object *first = capture_to_record(capture);
    fuzz_assert(read_manifest(&again, first));
    json_object *second = capture_to_record(&again);
    fuzz_assert(strcmp(record_print(first), record_print(second)) == 0);
    json_object_put(second);
    json_object_put(first);
    capture_clear(&again);
}

static bool lies_within(uint64_t start, uint64_t size, uint64_t end)
{
    return start <= end && size <= end - start;
}

/* The worker copies and maps by these numbers, and checks none of them. */
static void check_memory(const struct capture *capture)
{
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        fuzz_assert(region->size && lies_within(region->address, region->size, UINT64_MAX));
        fuzz_assert(lies_within(region->before, region->size, capture->snapshot_bytes));
        fuzz_assert(lies_within(region->after, region->size, capture->snapshot_bytes));
    }
    for (size_t i = 0; i < capture->buffer_count; i++) {
        const struct buffer_range *buffer = &capture->buffers[i];
        bool copied = false;
        for (size_t j = 0; j < capture->region_count; j++)
            copied |= lies_within(buffer->address - capture->regions[j].address, buffer->size,
                                  capture->regions[j].size);
        fuzz_assert(copied);
    }
}

static void refit(json_object *record, const struct rule *rule)
{
    struct capture capture;
    struct error error = {0};
    void *arguments[SIGNATURE_MAX_PARAMETERS];
    const struct scope scope = {arguments, &capture.shape, &capture.device, NULL, NULL};
    fuzz_assert(read_manifest(&capture, record));
    parameter_layout_spread(&capture.layout, capture.arguments, arguments);
    if (signature_fit(&rule->signature, capture.layout.sizes, capture.layout.count, &error) == 0 &&
        buffers_refit(&capture, rule, &scope, &error) == 0)
        check_memory(&capture);
    error_clear(&error);
    capture_clear(&capture);
}

void fuzz_one(struct blob input)
{
    static struct policy *policy;
    if (!policy) {
        fuzz_write_text(RULES_FILE, rules);
        fuzz_assert((policy = rules_load()));
    }
    struct capture capture;
    json_object *record = record_parse(input.data);
    if (read_manifest(&capture, record)) {
        check_memory(&capture);
        check_rewritten(&capture);
        for (size_t i = 0; i < policy->rule_count; i++)
            refit(record, &policy->rules[i]);
    }
    capture_clear(&capture);
    json_object_put(record);
}
