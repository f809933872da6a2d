/* The whole `pytorch` policy against the kernels of each PyTorch version that it supports.
 * scripts/pytorch_kernels.py takes those from PyTorch's wheels. With --table, this prints which
 * versions each rule serves. */
#include "policy/match.h"
#include "tests/unit/support/load.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

#define DATA "tests/unit/pytorch_kernels.txt.zst"
#define MOST_SHOWN 20

/* A set of versions has a bit for each minor number. */
#define VERSIONS(first, last) ((UINT64_C(2) << (last)) - (UINT64_C(1) << (first)))
#define SUPPORTED VERSIONS(5, 16)

/* Rules must serve every version that has a kernel of the name that they serve in another, but for
 * these. A pattern is for "OPERATION RULE KERNEL", where the operation is the rule's folder. */
static const struct gap {
    const char *pattern;
    uint64_t versions;
} gaps[] = {
    {"layer_norm rms_norm-* *", VERSIONS(5, 8)}, /* RMS norm had no kernels of its own. */
    {"layer_norm_backward rms_norm_* layer_norm_*", VERSIONS(5, 8)},
    {"layer_norm_backward rms_norm_* GammaBeta*", VERSIONS(8, 8)},
    {"elementwise copy-float-to-* *", VERSIONS(5, 5)}, /* The kernels for mixed types did these. */
    {"elementwise copy-*-to-float-* *", VERSIONS(5, 14)},
    {"group_norm * RowwiseMomentsCUDAKernel", VERSIONS(15, 16)}, /* It has another name there. */
    {"group_norm group_norm-affine-* *", VERSIONS(13, 14)},      /* Two lambdas share a name. */
    {"group_norm group_norm-plain-* *", VERSIONS(13, 16)},
    {"upsample upsample-backward-* *", VERSIONS(16, 16)}, /* It has a flag of unknown meaning. */
};

struct aten_kernel {
    const char *name;
    char *plain_name;
    uint64_t versions;
    size_t *sizes;
    size_t size_count;
    struct rule_list rules; /* Those that a launch can reach. */
    bool draws_warning;
};

static struct policy *policy;
static struct blob text;
static struct aten_kernel *kernels;
static size_t kernel_count;

static bool fits(const struct rule *rule, const struct aten_kernel *kernel)
{
    struct error error = {0};
    bool result = signature_fit(&rule->signature, kernel->sizes, kernel->size_count, &error) == 0;
    error_clear(&error);
    return result;
}

/* As the library does. A rule without `when` takes every launch, and so hides the later ones. */
static void find_rules(struct aten_kernel *kernel)
{
    struct kernel_names *names = kernel_names_new("_Z", kernel->name);
    struct rule_list *rules = &kernel->rules, lookalikes = {0};
    assert_non_null(names);
    kernel->plain_name = strdup(kernel_names_plain(names));
    assert_int_equal(match_find_rules(policy->patterns, names, rules), 0);
    assert_int_equal(match_find_rules(policy->lookalikes, names, &lookalikes), 0);
    size_t matching = rules->count;
    rules->count = 0;
    for (size_t i = 0; i < matching && (!rules->count || rules->items[rules->count - 1]->when); i++)
        if (fits(rules->items[i], kernel))
            rules->items[rules->count++] = rules->items[i];
    kernel->draws_warning = !rules->count && (matching || lookalikes.count);
    free(lookalikes.items);
    kernel_names_free(names);
}

static void read_kernel(struct aten_kernel *kernel, char *line)
{
    while (*line != '\t')
        kernel->versions |= UINT64_C(1) << strtoul(line, &line, 10);
    kernel->sizes = calloc(strcspn(++line, "\t") + 1, sizeof(*kernel->sizes));
    assert_non_null(kernel->sizes);
    while (*line != '\t')
        kernel->sizes[kernel->size_count++] = strtoul(line, &line, 10);
    kernel->name = line + 1;
    find_rules(kernel);
}

static int load(void **state)
{
    (void)state;
    policy = load_shipped("pytorch");
    assert_non_null(policy);
    struct blob packed;
    assert_int_equal(file_read(DATA, &packed), 0);
    assert_int_equal(blob_fill(&text, NULL, ZSTD_getFrameContentSize(packed.data, packed.size)), 0);
    assert_int_equal(ZSTD_decompress(text.data, text.size, packed.data, packed.size), text.size);
    blob_clear(&packed);
    size_t line_count = 1;
    for (size_t i = 0; i < text.size; i++)
        line_count += text.data[i] == '\n';
    kernels = calloc(line_count, sizeof(*kernels));
    assert_non_null(kernels);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) && *line;)
        if (*line != '#')
            read_kernel(&kernels[kernel_count++], line);
    return 0;
}

static int unload(void **state)
{
    (void)state;
    for (size_t i = 0; i < kernel_count; i++) {
        free(kernels[i].plain_name);
        free(kernels[i].sizes);
        free(kernels[i].rules.items);
    }
    free(kernels);
    blob_clear(&text);
    policy_free(policy);
    return 0;
}

static const char *version_text(uint64_t versions)
{
    const char *all = "";
    for (int minor = 0; versions >> minor; minor++)
        if (versions >> minor & 1)
            all = unit_format("%s 2.%d", all, minor);
    return all;
}

static const char *operation_of(const struct rule *rule)
{
    return strrchr(rule->directory, '/') + 1;
}

static bool reaches(const struct aten_kernel *kernel, const struct rule *rule)
{
    for (size_t i = 0; i < kernel->rules.count; i++)
        if (kernel->rules.items[i] == rule)
            return true;
    return false;
}

/* An index in `kernels`, or their count. */
static size_t first_to_reach(const struct rule *rule)
{
    size_t i = 0;
    while (i < kernel_count && !reaches(&kernels[i], rule))
        i++;
    return i;
}

static void the_data_is_of_the_supported_versions(void **state)
{
    (void)state;
    uint64_t versions = 0;
    for (size_t i = 0; i < kernel_count; i++)
        versions |= kernels[i].versions;
    assert_string_equal(version_text(versions), version_text(SUPPORTED));
}

static void no_known_kernel_draws_a_warning(void **state)
{
    (void)state;
    size_t faults = 0;
    for (size_t i = 0; i < kernel_count; i++)
        if (kernels[i].draws_warning && faults++ < MOST_SHOWN)
            print_error("no rule fits, in%s: %s\n", version_text(kernels[i].versions),
                        kernels[i].name);
    assert_int_equal(faults, 0);
}

static void every_rule_is_reached(void **state)
{
    (void)state;
    size_t faults = 0;
    for (const struct rule *rule = policy->rules; rule < policy->rules + policy->rule_count;
         rule++) {
        if (first_to_reach(rule) == kernel_count && faults++ < MOST_SHOWN)
            print_error("%s:%u: no kernel in " DATA " reaches %s\n", rule->file, rule->line,
                        rule->patterns[0]);
    }
    assert_int_equal(faults, 0);
}

static bool has_same_structs(const struct rule *rule, const struct aten_kernel *one,
                             const struct aten_kernel *other)
{
    for (size_t i = 0; i < rule->signature.parameter_count; i++)
        if (rule->signature.sizes[i].bytes && one->sizes[i] != other->sizes[i])
            return false;
    return true;
}

/* A struct that has grown still fits its declaration, although its members may have moved. */
static void a_rule_reads_structs_of_one_size(void **state)
{
    (void)state;
    size_t faults = 0;
    for (const struct rule *rule = policy->rules; rule < policy->rules + policy->rule_count;
         rule++) {
        size_t first = first_to_reach(rule);
        for (size_t i = first; i < kernel_count; i++)
            if (reaches(&kernels[i], rule) &&
                !has_same_structs(rule, &kernels[first], &kernels[i]) && faults++ < MOST_SHOWN)
                print_error("%s:%u: the sizes differ between\n  %s\n  %s\n", rule->file, rule->line,
                            kernels[first].name, kernels[i].name);
    }
    assert_int_equal(faults, 0);
}

/* The rules of one name in one operation, and the kernels of one plain name. */
struct coverage {
    const struct rule *rule;
    const char *plain_name;
    uint64_t versions;
};

static bool covers(const struct coverage *coverage, const struct rule *rule, const char *plain_name)
{
    return strcmp(coverage->rule->name, rule->name) == 0 &&
           strcmp(coverage->rule->directory, rule->directory) == 0 &&
           strcmp(coverage->plain_name, plain_name) == 0;
}

static struct coverage *find_coverages(size_t *count)
{
    size_t most = 1;
    for (size_t i = 0; i < kernel_count; i++)
        most += kernels[i].rules.count;
    struct coverage *all = unit_defer(free, calloc(most, sizeof(*all)));
    *count = 0;
    for (const struct aten_kernel *kernel = kernels; kernel < kernels + kernel_count; kernel++) {
        for (size_t i = 0; i < kernel->rules.count; i++) {
            const struct rule *rule = kernel->rules.items[i];
            if (!rule->variant_count)
                continue;
            size_t at = 0;
            while (at < *count && !covers(&all[at], rule, kernel->plain_name))
                at++;
            if (at == *count)
                all[(*count)++] = (struct coverage){rule, kernel->plain_name, 0};
            all[at].versions |= kernel->versions;
        }
    }
    return all;
}

static const char *label_of(const struct coverage *coverage)
{
    return unit_format("%s %s %s", operation_of(coverage->rule), coverage->rule->name,
                       coverage->plain_name);
}

static uint64_t versions_to_serve(const struct coverage *coverage)
{
    uint64_t versions = 0;
    for (size_t i = 0; i < kernel_count; i++)
        if (strcmp(kernels[i].plain_name, coverage->plain_name) == 0)
            versions |= kernels[i].versions;
    for (size_t i = 0; i < COUNT_OF(gaps); i++)
        if (fnmatch(gaps[i].pattern, label_of(coverage), 0) == 0)
            versions &= ~gaps[i].versions;
    return versions;
}

static void rules_serve_all_versions_but_for_the_gaps(void **state)
{
    (void)state;
    size_t count, faults = 0;
    const struct coverage *all = find_coverages(&count);
    assert_int_not_equal(count, 0);
    for (size_t i = 0; i < count; i++) {
        uint64_t wrong = all[i].versions ^ versions_to_serve(&all[i]);
        if (wrong && faults++ < MOST_SHOWN)
            print_error("%s: `gaps` and the policy disagree on%s\n", label_of(&all[i]),
                        version_text(wrong));
    }
    assert_int_equal(faults, 0);
}

static void print_table(void **state)
{
    (void)state;
    size_t count;
    const struct coverage *all = find_coverages(&count);
    for (size_t i = 0; i < count; i++)
        printf("%s:%s\n", label_of(&all[i]), version_text(all[i].versions));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest table[] = {UNIT_TEST(print_table)};
    const struct CMUnitTest tests[] = {
        UNIT_TEST(the_data_is_of_the_supported_versions),
        UNIT_TEST(no_known_kernel_draws_a_warning),
        UNIT_TEST(every_rule_is_reached),
        UNIT_TEST(a_rule_reads_structs_of_one_size),
        UNIT_TEST(rules_serve_all_versions_but_for_the_gaps),
    };
    if (argc == 2 && strcmp(argv[1], "--table") == 0)
        return cmocka_run_group_tests(table, load, unload);
    return cmocka_run_group_tests(tests, load, unload);
}
