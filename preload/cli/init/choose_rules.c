#include "preload/cli/init/choose_rules.h"

#include "policy/match.h"
#include "preload/cli/init/block_shapes.h"
#include "preload/cli/init/read_kernel.h"
#include "preload/cli/kernel_labels.h"
#include "preload/cuda/collective.h"

#include <stdlib.h>

/* Kernels are examined until they make up this much of the time. */
#define ENOUGH_SHARE 0.95

static const char *object_of(const struct kernel_totals *kernel)
{
    return record_text_or(kernel->facts, "object", "");
}

static bool has_rule_in(const struct policy *policy, const struct kernel_totals *kernel)
{
    struct kernel_names *names =
        kernel_names_new(record_text_or(kernel->facts, "symbol", ""), kernel->name);
    bool found = false;
    for (size_t i = 0; names && !found && i < policy->rule_count; i++)
        found = match_rule(&policy->rules[i], names);
    kernel_names_free(names);
    return found;
}

static void choose_by_facts(struct rule_choice *choice, const struct ptx_facts *facts,
                            bool has_nvrtc)
{
    if (ptx_calls_nvshmem(facts))
        error_format(&choice->obstacle, COLLECTIVE_REASON);
    else if (has_nvrtc)
        choice->kind = RULE_RECOMPILE;
    else if (facts->shape_matters)
        error_format(&choice->obstacle, "it needs NVRTC, since its block's shape can matter. %.*s",
                     (int)strlen(facts->shape_matters) - text_ends_with(facts->shape_matters, "."),
                     facts->shape_matters);
    else if (!block_shapes_exist(choice->kernel))
        error_format(&choice->obstacle,
                     "it needs NVRTC, since no other usual block shape divides its threads");
    else
        choice->kind = RULE_RESHAPE;
}

/* A rule of this policy would come before the included ones, and take their launches. */
static void choose(struct rule_choice *choice, const struct policy *included, bool has_nvrtc)
{
    struct ptx_kernel *kernel = NULL;
    if (collective_has_kernel(choice->kernel->name, object_of(choice->kernel)))
        error_format(&choice->obstacle, COLLECTIVE_REASON);
    else if (included && has_rule_in(included, choice->kernel))
        choice->kind = RULE_SHIPPED;
    else
        kernel = read_kernel(choice->kernel->groups->facts, &choice->obstacle);
    if (!kernel)
        return;
    choose_by_facts(choice, ptx_kernel_facts(kernel), has_nvrtc);
    ptx_kernel_free(kernel);
}

/* Null without PyTorch, and where an installation lacks the policy. */
static struct policy *load_pytorch(const struct profile_totals *totals,
                                   const struct policy_places *places)
{
    const struct kernel_totals *kernel = totals->kernels;
    while (kernel && !text_after(object_of(kernel), "libtorch"))
        kernel = kernel->hh.next;
    struct error error = {0};
    struct policy *policy = kernel ? policy_new(PYTORCH_POLICY, places, &error) : NULL;
    error_clear(&error);
    return policy;
}

/* Loading a winner waits for all running kernels, so even one that takes no time counts. */
static const char *find_waiting_kernel(const struct profile_totals *totals)
{
    for (const struct kernel_totals *kernel = totals->kernels; kernel; kernel = kernel->hh.next) {
        struct error error = {0};
        struct ptx_kernel *read =
            kernel->groups ? read_kernel(kernel->groups->facts, &error) : NULL;
        error_clear(&error);
        if (!read)
            continue;
        bool waits = ptx_kernel_facts(read)->may_keep_running;
        ptx_kernel_free(read);
        if (waits)
            return kernel->name;
    }
    return NULL;
}

static void list_hottest(struct rule_choices *choices, const struct profile_totals *totals)
{
    struct text_list names = {0};
    double covered = 0;
    for (const struct kernel_totals *kernel = totals->kernels;
         kernel && kernel->tally.timed && covered < ENOUGH_SHARE; kernel = kernel->hh.next) {
        double share = tally_share(&kernel->tally, &totals->tally);
        choices->items[choices->count++] = (struct rule_choice){kernel, .percent = 100 * share};
        text_list_add(&names, strdup(kernel->name));
        covered += share;
    }
    kernel_labels_add(&choices->labels, &names);
    text_list_clear(&names);
}

int choose_rules(struct rule_choices *choices, const struct profile_totals *totals,
                 struct error *error)
{
    choices->items = calloc((size_t)HASH_COUNT(totals->kernels) + 1, sizeof *choices->items);
    if (!choices->items)
        return error_no_memory(error);
    list_hottest(choices, totals);
    if (choices->labels.failed)
        return error_no_memory(error);
    struct policy *included = load_pytorch(totals, choices->places);
    choices->includes_pytorch = included != NULL;
    for (size_t i = 0; i < choices->count; i++) {
        struct rule_choice *choice = &choices->items[i];
        choice->label = choices->labels.items[i];
        choose(choice, included, !choices->nvrtc_absence);
        choices->rule_count += choice->kind == RULE_RECOMPILE || choice->kind == RULE_RESHAPE;
    }
    policy_free(included);
    if (choices->rule_count && !choices->nvrtc_absence)
        choices->waiting_kernel = find_waiting_kernel(totals);
    return 0;
}

void rule_choices_clear(struct rule_choices *choices)
{
    for (size_t i = 0; i < choices->count; i++)
        error_clear(&choices->items[i].obstacle);
    free(choices->items);
    text_list_clear(&choices->labels);
}
