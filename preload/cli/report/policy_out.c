/* What automatic rules have found, as an ordinary policy. */
#include "policy/base/chars.h"
#include "policy/name_parts.h"
#include "preload/cli/auto_policy.h"
#include "preload/cli/kernel_labels.h"
#include "preload/cli/policy_text.h"
#include "preload/cli/report/data.h"
#include "preload/common/options.h"

#include <stdlib.h>

static const char heading[] =
    "# Written by `ktune report --policy-out`, from what automatic rules have found. Each rule\n"
    "# recompiles one kernel from the program's own PTX, in ways that keep its results bit for "
    "bit.\n"
    "# A kernel's first launch waits for its tuning, unless you give its rule `background: "
    "true`.\n";

static const char include_remark[] =
    "\n# Variants of these shipped policies have won. Included like this, they also bring rules "
    "that\n"
    "# may round differently. To keep every bit, run with --deterministic.\n";

/* A kernel that has a winner. */
struct finding {
    const struct report_entry *entry; /* Of its keys, the one with the longest launches. */
    const struct hot_kernel *usage;   /* Null where no program's latest run lists it. */
    const char *program;
};

struct findings {
    struct finding *items;
    size_t count;
    struct text_list labels;
    struct text_list includes;
    size_t rule_count;
};

static bool is_recompiled(const struct report_entry *entry)
{
    return record_length(entry->stored.decision.recompiled) > 0;
}

/* In `match`, a comma would part two patterns. */
static bool has_name(const struct report_entry *entry)
{
    struct name_parts parts = name_split(text_or_empty(entry->kernel));
    return parts.plain_end > parts.plain && !strchr(text_or_empty(entry->stored.symbol), ',');
}

static bool is_found(const struct report_entry *entry)
{
    return entry->is_automatic && !entry->is_outdated && !entry->stored.is_altered &&
           entry->winner && !decision_keeps_original(&entry->stored.decision) && has_name(entry);
}

/* The name of the shipped policy that holds the entry's rule, or null. The caller frees it. */
static char *shipped_name(const struct report_entry *entry)
{
    const char *shipped = options_get()->places.shipped;
    const char *rest = shipped ? text_after(text_or_empty(entry->stored.policy), shipped) : NULL;
    size_t length = rest && *rest == '/' ? chars_word_length(rest + 1) : 0;
    if (!length || rest[1 + length] != '/' || chars_equals(rest + 1, length, AUTO_POLICY))
        return NULL;
    return strndup(rest + 1, length);
}

static void add_include(struct findings *findings, const struct report_entry *entry)
{
    char *name = shipped_name(entry);
    if (name && !text_list_has(&findings->includes, name))
        text_list_add(&findings->includes, name);
    else
        free(name);
}

static void find_usage(struct finding *finding, const struct report *report)
{
    for (size_t i = 0; i < report->program_count; i++) {
        const struct hot_kernels *program = &report->programs[i];
        for (size_t j = 0; j < program->count; j++) {
            if (text_equals(program->items[j].symbol, finding->entry->stored.symbol)) {
                finding->usage = &program->items[j];
                finding->program = program->program;
                return;
            }
        }
    }
}

static bool says_more(const struct report_entry *entry, const struct report_entry *other)
{
    if (is_recompiled(entry) != is_recompiled(other))
        return is_recompiled(entry);
    return entry->stored.decision.original_us > other->stored.decision.original_us;
}

static void add_finding(struct findings *findings, const struct report *report,
                        const struct report_entry *entry)
{
    struct finding *finding = findings->items;
    struct finding *end = finding + findings->count;
    while (finding < end && !text_equals(finding->entry->stored.symbol, entry->stored.symbol))
        finding++;
    if (finding == end) {
        findings->count++;
        finding->entry = entry;
        find_usage(finding, report);
    } else if (says_more(entry, finding->entry)) {
        finding->entry = entry;
    }
    if (!is_recompiled(entry))
        add_include(findings, entry);
}

static int compare_findings(const void *first, const void *second)
{
    const struct finding *left = first;
    const struct finding *right = second;
    double gap = (right->usage ? right->usage->share : 0) - (left->usage ? left->usage->share : 0);
    int order = (gap > 0) - (gap < 0);
    return order ? order : strcmp(left->entry->stored.symbol, right->entry->stored.symbol);
}

static int gather(struct findings *findings, const struct report *report, struct error *error)
{
    findings->items = calloc(report->entry_count + 1, sizeof *findings->items);
    if (!findings->items)
        return error_no_memory(error);
    for (size_t i = 0; i < report->entry_count; i++)
        if (is_found(&report->entries[i]))
            add_finding(findings, report, &report->entries[i]);
    qsort(findings->items, findings->count, sizeof *findings->items, compare_findings);
    struct text_list names = {0};
    for (size_t i = 0; i < findings->count; i++) {
        findings->rule_count += is_recompiled(findings->items[i].entry);
        text_list_add(&names, strdup(findings->items[i].entry->kernel));
    }
    kernel_labels_add(&findings->labels, &names);
    text_list_clear(&names);
    return findings->labels.failed || findings->includes.failed ? error_no_memory(error) : 0;
}

static bool is_namesake(const struct report_entry *entry, const char *symbol, const char *name)
{
    return name && !text_equals(symbol, entry->stored.symbol) &&
           policy_text_are_namesakes(entry->kernel, name);
}

/* Among all the kernels that the cache knows. */
static bool has_namesake(const struct report *report, const struct report_entry *entry)
{
    for (size_t i = 0; i < report->entry_count; i++)
        if (is_namesake(entry, report->entries[i].stored.symbol, report->entries[i].kernel))
            return true;
    for (size_t i = 0; i < report->program_count; i++) {
        const struct hot_kernels *program = &report->programs[i];
        for (size_t j = 0; j < program->count; j++)
            if (is_namesake(entry, program->items[j].symbol, program->items[j].name))
                return true;
    }
    return false;
}

static void introduce(FILE *stream, const struct finding *finding, const char *label)
{
    const struct hot_kernel *usage = finding->usage;
    struct phrase words;
    fputc('\n', stream);
    policy_text_print_comment(stream, "", label, "");
    if (usage) {
        snprintf(words.text, sizeof words.text, "%.1f%% of the GPU time of ", 100 * usage->share);
        policy_text_print_comment(stream, words.text, finding->program, ".");
    }
    bool has_run = usage && usage->gain > 0;
    fprintf(stream, "  # %.2fx as fast in %s.\n", has_run ? usage->gain : finding->entry->speedup,
            has_run ? "the latest run" : "the trials");
}

static void explain_no_rule(FILE *stream, const struct report_entry *entry)
{
    char *name = shipped_name(entry);
    if (name)
        policy_text_print_comment(stream, "The included policy `", name, "` has a rule for it.");
    else
        policy_text_print_comment(stream, "Left out: its winner is a variant in ",
                                  text_or_empty(entry->stored.policy), ".");
    free(name);
}

/* No rule has `code`: in a cache, a symbol's other code is mostly that of an earlier build. */
static int write_rule(FILE *stream, const struct report *report, const struct report_entry *entry,
                      const char *label, struct error *error)
{
    struct text_builder rule = {0};
    const char *symbol = has_namesake(report, entry) ? entry->stored.symbol : NULL;
    policy_text_begin_rule(&rule, &(struct rule_subject){entry->kernel, label, .symbol = symbol});
    text_append_format(&rule, POLICY_TEXT_RECOMPILE);
    return policy_text_print_rule(stream, &rule, error);
}

static int write_findings(FILE *stream, const struct findings *findings,
                          const struct report *report, struct error *error)
{
    const struct text_list *includes = &findings->includes;
    fputs(heading, stream);
    if (includes->count)
        fputs(include_remark, stream);
    for (size_t i = 0; i < includes->count; i++)
        fprintf(stream, "%s%s%s", i ? ", " : "include: [", includes->items[i],
                i + 1 == includes->count ? "]\n" : "");
    fputs("\nkernels:", stream);
    for (size_t i = 0; i < findings->count; i++) {
        const struct report_entry *entry = findings->items[i].entry;
        introduce(stream, &findings->items[i], findings->labels.items[i]);
        if (!is_recompiled(entry))
            explain_no_rule(stream, entry);
        else if (write_rule(stream, report, entry, findings->labels.items[i], error) < 0)
            return -1;
    }
    return 0;
}

static const char *why_nothing(const struct findings *findings, const struct report *report)
{
    if (findings->count)
        return "only variants of your own have won, and their rules are in your policy already";
    if (report->program_count)
        return "no automatic rule has a winner; `ktune report` gives each hot kernel's reason";
    return "no automatic rule has a winner; `ktune run -- APP` finds them where it uses the policy "
           "`" AUTO_POLICY "`";
}

int report_write_policy(FILE *stream, const struct report *report, struct error *error)
{
    struct findings findings = {0};
    int result = gather(&findings, report, error);
    if (result == 0 && !findings.rule_count && !findings.includes.count)
        result =
            error_set(error, "there is no policy to write: %s", why_nothing(&findings, report));
    if (result == 0)
        result = write_findings(stream, &findings, report, error);
    free(findings.items);
    text_list_clear(&findings.labels);
    text_list_clear(&findings.includes);
    return result;
}
