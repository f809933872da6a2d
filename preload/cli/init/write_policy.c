#include "preload/cli/init/write_policy.h"

#include "preload/cli/format.h"
#include "preload/cli/init/block_shapes.h"
#include "preload/cli/policy_text.h"
#include "preload/cli/profile/print.h"

#include <string.h>

/* A grid that keeps changing makes a new key of every launch, and each costs a tuning. */
#define MAX_RESHAPE_KEYS 16

static const char recompile_heading[] =
    "# Written by `ktune init`. Each rule recompiles one kernel from the program's own PTX, in "
    "ways\n"
    "# that keep its results bit for bit. Guards check at each launch what a winner relies on.\n";

static const char reshape_heading[] =
    "# Written by `ktune init`, which found no NVRTC. Each rule tries other block shapes for one\n"
    "# kernel, whose PTX shows that the shape cannot change its results. That holds for this "
    "build\n"
    "# and this kind of GPU, so `code` and `when` name them. With NVRTC, `init` can do more.\n";

static const char pytorch_lines[] =
    "\n# The shipped variants for PyTorch may round differently from PyTorch's own kernels. To "
    "keep\n"
    "# every bit, delete the next line or run with --deterministic.\n"
    "include: [" PYTORCH_POLICY "]\n";

/* Overloads share it, as do the same function's copies in several modules. */
static bool has_namesake(const struct profile_totals *totals, const struct kernel_totals *kernel)
{
    for (const struct kernel_totals *other = totals->kernels; other; other = other->hh.next)
        if (other != kernel && policy_text_are_namesakes(kernel->name, other->name))
            return true;
    return false;
}

static bool has_twin(const struct profile_totals *totals, const struct kernel_totals *kernel)
{
    for (const struct kernel_totals *other = totals->kernels; other; other = other->hh.next)
        if (other != kernel && strcmp(other->name, kernel->name) == 0)
            return true;
    return false;
}

/* The symbol and the code serve where names are shared, and for a reshape, which is proved for this
 * code alone. */
static void write_match(struct text_builder *rule, const struct profile_totals *totals,
                        const struct rule_choice *choice)
{
    const struct kernel_totals *kernel = choice->kernel;
    bool is_pinned = choice->kind == RULE_RESHAPE;
    struct rule_subject subject = {.name = kernel->name, .label = choice->label};
    if (is_pinned || has_namesake(totals, kernel))
        subject.symbol = record_text_or(kernel->facts, "symbol", "");
    if (is_pinned || has_twin(totals, kernel))
        subject.code = record_text(kernel->facts, "code");
    policy_text_begin_rule(rule, &subject);
}

static void write_variants(struct text_builder *rule, const struct rule_choice *choice)
{
    if (choice->kind == RULE_RECOMPILE) {
        text_append_format(rule, POLICY_TEXT_RECOMPILE);
        return;
    }
    text_append_format(rule, "  when: device.cc == %d\n  max_keys: %d\n",
                       (int)record_integer(choice->kernel->groups->facts, JOURNAL_ARCHITECTURE),
                       MAX_RESHAPE_KEYS);
    block_shapes_write(rule, choice->kernel);
}

static int write_rule(FILE *stream, const struct profile_totals *totals,
                      const struct rule_choice *choice, bool loads_early, struct error *error)
{
    struct text_builder rule = {0};
    write_match(&rule, totals, choice);
    if (loads_early)
        text_append_format(&rule, "  load: early\n");
    write_variants(&rule, choice);
    return policy_text_print_rule(stream, &rule, error);
}

static void introduce(FILE *stream, const struct rule_choice *choice)
{
    const struct kernel_totals *kernel = choice->kernel;
    const struct shape *shape = &kernel->groups->shape;
    fputc('\n', stream);
    policy_text_print_comment(stream, "", choice->label, "");
    fprintf(stream, "  # %.1f%% of the GPU time: %s of %s, chiefly with grid %s and block %s.\n",
            choice->percent, format_count(kernel->tally.timed, "launch").text,
            format_time(tally_mean_us(&kernel->tally)).text, format_dimensions(shape->grid).text,
            format_dimensions(shape->block).text);
    if (choice->kind == RULE_NONE)
        policy_text_print_comment(stream, "Left out: ", error_text(&choice->obstacle), ".");
    if (choice->kind == RULE_SHIPPED)
        policy_text_print_comment(stream, "", "The included policy has a rule for it", ".");
}

int write_policy(FILE *stream, const struct rule_choices *choices,
                 const struct profile_totals *totals, struct error *error)
{
    fputs(choices->nvrtc_absence ? reshape_heading : recompile_heading, stream);
    print_profile_gaps(stream, totals, "# ");
    if (choices->includes_pytorch)
        fputs(pytorch_lines, stream);
    fputs("\nkernels:", stream);
    if (choices->waiting_kernel) {
        fputc('\n', stream);
        policy_text_print_comment(
            stream, "`load: early` prevents a hang, as this kernel may keep running: ",
            choices->waiting_kernel, "");
    }
    for (size_t i = 0; i < choices->count; i++) {
        const struct rule_choice *choice = &choices->items[i];
        introduce(stream, choice);
        if ((choice->kind == RULE_RECOMPILE || choice->kind == RULE_RESHAPE) &&
            write_rule(stream, totals, choice, choices->waiting_kernel, error) < 0)
            return -1;
    }
    return 0;
}
