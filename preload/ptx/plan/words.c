/* A plan as one line, and as sentences for the user. */
#include "policy/base/chars.h"
#include "policy/base/text.h"
#include "preload/ptx/ptx.h"

#include <string.h>

#define UNCHANGED "unchanged"
#define MOST_NUMBER 1024

static unsigned at_least_one(unsigned number)
{
    return number ? number : 1;
}

static bool merges(const struct ptx_plan *plan)
{
    return plan->merged[0] > 1 || plan->merged[1] > 1;
}

char *ptx_plan_text(const struct ptx_plan *plan)
{
    struct text_builder text = {0};
    text_append_format(&text, "%s%s%s", plan->constants ? " constants" : "",
                       plan->no_alias ? " no_alias" : "", plan->vectors ? " vectors" : "");
    if (plan->least_blocks)
        text_append_format(&text, " least_blocks=%u", plan->least_blocks);
    if (plan->block[0] || plan->block[1])
        text_append_format(&text, " block=%ux%u", at_least_one(plan->block[0]),
                           at_least_one(plan->block[1]));
    if (merges(plan))
        text_append_format(&text, " merge=%ux%u%s", at_least_one(plan->merged[0]),
                           at_least_one(plan->merged[1]),
                           plan->merged_adjacent && plan->merged[0] > 1 ? " adjacent" : "");
    if (plan->packed > 1)
        text_append_format(&text, " pack=%u", plan->packed);
    if (plan->unroll)
        text_append_format(&text, " unroll=%u", plan->unroll);
    if (plan->overlap)
        text_append_format(&text, " overlap");
    if (!text.length)
        text_append_format(&text, " " UNCHANGED);
    char *line = text_finish(&text);
    return line ? memmove(line, line + 1, strlen(line)) : NULL;
}

/* Each of these gives what follows, or null. They pass a null on. */
static const char *read_number(const char *text, unsigned *number)
{
    if (!text || !chars_is_digit(*text))
        return NULL;
    for (*number = 0; chars_is_digit(*text) && *number <= MOST_NUMBER; text++)
        *number = *number * 10 + (unsigned)(*text - '0');
    return *number && *number <= MOST_NUMBER ? text : NULL;
}

static const char *read_pair(const char *text, unsigned pair[2])
{
    text = read_number(text, &pair[0]);
    return text ? read_number(text_after(text, "x"), &pair[1]) : NULL;
}

static const char *read_flag(const char *text, const char *word, bool *flag)
{
    text = text_after(text, word);
    *flag |= text != NULL;
    return text;
}

static const char *read_word(const char *text, struct ptx_plan *plan)
{
    const char *rest;
    if ((rest = read_flag(text, "constants", &plan->constants)) ||
        (rest = read_flag(text, "no_alias", &plan->no_alias)) ||
        (rest = read_flag(text, "vectors", &plan->vectors)) ||
        (rest = read_flag(text, "overlap", &plan->overlap)) ||
        (rest = read_flag(text, "adjacent", &plan->merged_adjacent)) ||
        (rest = read_number(text_after(text, "least_blocks="), &plan->least_blocks)) ||
        (rest = read_number(text_after(text, "unroll="), &plan->unroll)) ||
        (rest = read_number(text_after(text, "pack="), &plan->packed)) ||
        (rest = read_pair(text_after(text, "block="), plan->block)) ||
        (rest = read_pair(text_after(text, "merge="), plan->merged)))
        return rest;
    return text_after(text, UNCHANGED);
}

bool ptx_plan_parse(const char *text, struct ptx_plan *plan)
{
    *plan = (struct ptx_plan){0};
    for (text = chars_skip_spaces(text); *text; text = chars_skip_spaces(text)) {
        text = read_word(text, plan);
        if (!text || (*text && !chars_is_space(*text)))
            return false;
    }
    return true;
}

static void explain_merge(const struct ptx_plan *plan, struct text_builder *text)
{
    unsigned x = at_least_one(plan->merged[0]), y = at_least_one(plan->merged[1]);
    text_append_format(text, "merge: one thread does the work of %u", x * y);
    if (x > 1)
        text_append_format(text, ", %u %s along x", x,
                           plan->merged_adjacent ? "neighbours" : "that lie a block's width apart");
    if (y > 1)
        text_append_format(text, "%s %u neighbours along y", x > 1 ? " by" : ",", y);
    text_append_format(text,
                       ". In the source, give each thread that many elements, load them all "
                       "before using any%s, and launch fewer threads.\n",
                       x > 1 && plan->merged_adjacent ? ", as vectors such as float4" : "");
}

char *ptx_plan_explain(const struct ptx_plan *plan)
{
    struct text_builder text = {0};
    if (plan->constants)
        text_append_format(&text,
                           "constants: integer arguments and the grid's size became constants. "
                           "In the source, make them template parameters or constexpr.\n");
    if (plan->no_alias)
        text_append_format(&text, "no_alias: buffers are known not to overlap. In the source, mark "
                                  "the pointers __restrict__, and keep sums in local variables.\n");
    if (plan->vectors)
        text_append_format(&text, "vectors: a thread's adjacent accesses became wider ones. In the "
                                  "source, load and store vectors such as float4.\n");
    if (plan->least_blocks)
        text_append_format(
            &text,
            "registers: the kernel takes as many as leave room for %u of its blocks on a "
            "multiprocessor. In the source, add __launch_bounds__(threads, %u).\n",
            plan->least_blocks, plan->least_blocks);
    if (plan->block[0] || plan->block[1])
        text_append_format(
            &text,
            "reshape: blocks have %u by %u threads. In the source, launch that block, "
            "with a grid that covers the same threads.\n",
            at_least_one(plan->block[0]), at_least_one(plan->block[1]));
    if (merges(plan))
        explain_merge(plan, &text);
    if (plan->packed > 1)
        text_append_format(&text,
                           "merge: one block does the work of %u. In the source, launch fewer and "
                           "wider blocks, and give each part its own shared arrays.\n",
                           plan->packed);
    if (plan->unroll)
        text_append_format(
            &text,
            "unroll: the innermost loops are unrolled up to %u times more than they were. "
            "In the source, put #pragma unroll with a count before them.\n",
            plan->unroll);
    if (plan->overlap)
        text_append_format(
            &text,
            "overlap: the launch is prepared while the previous kernel ends. In the source, begin "
            "the kernel with cudaGridDependencySynchronize(), use neither __ldg nor __restrict__, "
            "and launch it with cudaLaunchAttributeProgrammaticStreamSerialization.\n");
    if (!text.length)
        text_append_format(&text, "The kernel was compiled again for its block's size.\n");
    return text_finish(&text);
}
