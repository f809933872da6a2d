/* The generated sources of recompiled winners. */
#include "policy/base/chars.h"
#include "preload/cache/store.h"
#include "preload/cli/auto_policy.h"
#include "preload/cli/report/data.h"
#include "preload/cuda/recompiled_code.h"

static void print_comment(FILE *stream, const char *lead, const char *text)
{
    fprintf(stream, "// %s: ", lead);
    chars_print(stream, text_or_empty(text), strlen(text_or_empty(text)), " ");
    fputc('\n', stream);
}

static void print_source(FILE *stream, const struct report_entry *entry,
                         const struct recompiled_code *code, const struct blob *blob,
                         bool is_general)
{
    print_comment(stream, "rule", entry->stored.rule);
    print_comment(stream, "kernel", entry->kernel);
    print_comment(stream, "key", entry->stored.key);
    print_comment(stream, "plan", code->plan);
    if (is_general)
        fputs("// This is the general kernel, for launches that fail the winner's guards.\n",
              stream);
    fputc('\n', stream);
    chars_print(stream, blob->data + code->source_offset, code->source_size, "\n");
    fputc('\n', stream);
}

static bool print_entry(FILE *stream, const struct report_entry *entry)
{
    json_object *list = entry->stored.decision.recompiled;
    struct blob blob = {0};
    bool is_whole = !entry->stored.is_altered && cache_load_code(entry->stored.image, &blob);
    for (size_t i = 0; is_whole && i < record_length(list); i++) {
        struct recompiled_code code;
        is_whole = recompiled_code_read(&code, json_object_array_get_idx(list, i), blob.size);
        if (is_whole)
            print_source(stream, entry, &code, &blob, i > 0);
    }
    blob_clear(&blob);
    return is_whole;
}

static int explain_absence(const char *rule, size_t decisions, bool is_kernel, struct error *error)
{
    if (rule && !decisions)
        return error_set(
            error,
            "the cache has no decision for a rule '%s', or for such a kernel under `" AUTO_RULE
            "`; `ktune report` lists them",
            rule);
    if (!decisions)
        return error_set(error, "the cache has no decision; `ktune run -- APP` makes them");
    if (rule && is_kernel)
        return error_set(error,
                         "the kernel '%s' has no recompiled winner, so there is no generated "
                         "source; `ktune report` says why",
                         rule);
    return error_set(error,
                     "no winner%s%s%s was recompiled, so there is no generated source; only a "
                     "variant with `recompile` has one",
                     rule ? " of the rule '" : "", text_or_empty(rule), rule ? "'" : "");
}

int report_write_sources(FILE *stream, const struct report *report, const char *rule,
                         struct error *error)
{
    size_t decisions = 0;
    size_t recompiled = 0;
    bool is_kernel = false;
    int result = 0;
    for (size_t i = 0; i < report->entry_count; i++) {
        const struct report_entry *entry = &report->entries[i];
        if (rule && !auto_policy_is_meant(&entry->stored, rule))
            continue;
        decisions++;
        is_kernel |= rule && !text_equals(entry->stored.rule, rule);
        if (!record_length(entry->stored.decision.recompiled))
            continue;
        recompiled++;
        if (!print_entry(stream, entry))
            result = error_set(error, "a winner's source is missing from the cache, or damaged; "
                                      "the next run tunes its key again");
    }
    return recompiled ? result : explain_absence(rule, decisions, is_kernel, error);
}
