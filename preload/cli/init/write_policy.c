#include "preload/cli/init/write_policy.h"

#include "policy/base/chars.h"
#include "policy/name_parts.h"
#include "preload/cli/format.h"
#include "preload/cli/init/block_shapes.h"
#include "preload/cli/profile/print.h"

#include <stdlib.h>
#include <string.h>

/* A grid that keeps changing makes a new key of every launch, and each costs a tuning. */
#define MAX_RESHAPE_KEYS 16

/* A rule with a longer pattern gets a `name`. */
#define MOST_PATTERN_BYTES 45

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

static struct name_parts split(const struct kernel_totals *kernel)
{
    return name_split(kernel->name);
}

/* Overloads share it, as do the same function's copies in several modules. */
static bool has_namesake(const struct profile_totals *totals, const struct kernel_totals *kernel)
{
    struct name_parts own = split(kernel);
    size_t length = own.parameters - own.plain;
    for (const struct kernel_totals *other = totals->kernels; other; other = other->hh.next) {
        struct name_parts parts = split(other);
        if (other != kernel && parts.parameters - parts.plain == length &&
            memcmp(other->name + parts.plain, kernel->name + own.plain, length) == 0)
            return true;
    }
    return false;
}

static bool has_twin(const struct profile_totals *totals, const struct kernel_totals *kernel)
{
    for (const struct kernel_totals *other = totals->kernels; other; other = other->hh.next)
        if (other != kernel && strcmp(other->name, kernel->name) == 0)
            return true;
    return false;
}

static void write_name(struct text_builder *rule, const char *name, size_t length)
{
    bool is_plain = chars_word_length(name) == length;
    text_append_format(rule, "%s", is_plain ? "" : "'");
    for (const char *at = name; at < name + length; at++) {
        if (*at == '\'')
            text_append_format(rule, "''");
        else
            text_append_format(rule, "%c", *at < ' ' || *at > '~' || *at == '$' ? '?' : *at);
    }
    text_append_format(rule, "%s\n", is_plain ? "" : "'");
}

/* Names outlast a rebuild, which symbols and code need not. Those serve where names are shared, and
 * for a reshape, which is proved for this code alone. */
static void write_match(struct text_builder *rule, const struct profile_totals *totals,
                        const struct rule_choice *choice)
{
    const struct kernel_totals *kernel = choice->kernel;
    struct name_parts parts = split(kernel);
    bool is_pinned = choice->kind == RULE_RESHAPE;
    bool by_symbol = is_pinned || has_namesake(totals, kernel);
    const char *pattern =
        by_symbol ? record_text_or(kernel->facts, "symbol", "") : kernel->name + parts.qualified;
    size_t length = by_symbol ? strlen(pattern) : parts.parameters - parts.qualified;
    const char *code = record_text(kernel->facts, "code");
    text_append_format(rule, "- match: ");
    write_name(rule, pattern, length);
    if (code && (is_pinned || has_twin(totals, kernel)))
        text_append_format(rule, "  code: '%s'\n", code);
    if ((by_symbol || length > MOST_PATTERN_BYTES) &&
        !chars_equals(pattern, length, choice->label)) {
        text_append_format(rule, "  name: ");
        write_name(rule, choice->label, strlen(choice->label));
    }
}

static void write_variants(struct text_builder *rule, const struct rule_choice *choice)
{
    if (choice->kind == RULE_RECOMPILE) {
        text_append_format(rule, "  variants:\n    - recompile: all\n");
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
    char *text = text_finish(&rule);
    if (!text)
        return error_no_memory(error);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
        fprintf(stream, "  %s\n", line);
    free(text);
    return 0;
}

/* YAML refuses a file with a byte that is not text, even in a comment. */
static void write_comment(FILE *stream, const char *lead, const char *text, const char *end)
{
    fprintf(stream, "  # %s", lead);
    for (; *text; text++)
        fputc(*text < ' ' || *text > '~' ? '?' : *text, stream);
    fprintf(stream, "%s\n", end);
}

static void introduce(FILE *stream, const struct rule_choice *choice)
{
    const struct kernel_totals *kernel = choice->kernel;
    const struct shape *shape = &kernel->groups->shape;
    fputc('\n', stream);
    write_comment(stream, "", choice->label, "");
    fprintf(stream, "  # %.1f%% of the GPU time: %s of %s, chiefly with grid %s and block %s.\n",
            choice->percent, format_count(kernel->tally.timed, "launch").text,
            format_time(tally_mean_us(&kernel->tally)).text, format_dimensions(shape->grid).text,
            format_dimensions(shape->block).text);
    if (choice->kind == RULE_NONE)
        write_comment(stream, "Left out: ", error_text(&choice->obstacle), ".");
    if (choice->kind == RULE_SHIPPED)
        write_comment(stream, "", "The included policy has a rule for it", ".");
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
        write_comment(stream, "`load: early` prevents a hang, as this kernel may keep running: ",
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
