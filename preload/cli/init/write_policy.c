#include "preload/cli/init/write_policy.h"

#include "policy/base/chars.h"
#include "policy/name_parts.h"
#include "preload/cli/format.h"
#include "preload/cli/init/block_shapes.h"
#include "preload/cli/init/guess_args.h"
#include "preload/cli/profile/print.h"

#include <stdlib.h>
#include <string.h>

/* Kernels get rules until they make up this much of the time, or one has too little. */
#define ENOUGH_SHARE 0.95
#define LEAST_SHARE 0.01

/* An argument that counts steps makes a new key of every launch, and each costs a tuning. */
#define MAX_KEYS 16

#define NAME_WIDTH 90

static const char heading[] =
    "# Written by `ktune init`. Each rule tries other block shapes for one kernel, with the same\n"
    "# threads in all. There is no `tolerance`, so a winner's results are bit-identical. `key` "
    "has\n"
    "# the grid and every scalar, so a winner runs only with those that it was checked with.\n";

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

/* Names outlast a rebuild, which symbols and code need not. Those serve where names are shared. */
static void write_match(struct text_builder *rule, const struct profile_totals *totals,
                        const struct kernel_totals *kernel)
{
    struct name_parts parts = split(kernel);
    const char *symbol = record_text_or(kernel->facts, "symbol", "");
    const char *code = record_text(kernel->facts, "code");
    text_append_format(rule, "- match: ");
    if (has_namesake(totals, kernel))
        write_name(rule, symbol, strlen(symbol));
    else
        write_name(rule, kernel->name + parts.qualified, parts.parameters - parts.qualified);
    if (code && has_twin(totals, kernel))
        text_append_format(rule, "  code: '%s'\n", code);
    if (parts.parameters - parts.qualified > NAME_WIDTH / 2 || has_namesake(totals, kernel)) {
        text_append_format(rule, "  name: ");
        write_name(rule, kernel->name + parts.plain, parts.plain_end - parts.plain);
    }
}

/* Gives the obstacle, if there is one. */
static const char *write_rule(struct text_builder *rule, const struct profile_totals *totals,
                              const struct kernel_totals *kernel)
{
    const uint32_t *block = kernel->groups->shape.block;
    struct guessed_args parameters = guess_args(kernel->groups->facts);
    rule->failed = !parameters.args || !parameters.key;
    write_match(rule, totals, kernel);
    if (parameters.has_bits)
        text_append_format(rule,
                           "  # Floating-point scalars are declared as integers, for `key`.\n");
    if (!rule->failed)
        text_append_format(
            rule,
            "  args: %s\n"
            "  when: block.x == %u && block.y == %u && block.z == %u && shared == %u\n"
            "  key: %s\n"
            "  max_keys: %d\n",
            parameters.args, block[0], block[1], block[2], kernel->groups->shape.shared,
            parameters.key, MAX_KEYS);
    bool has_shapes = block_shapes_write(rule, kernel);
    const char *obstacle = block_shapes_obstacle(kernel);
    if (!obstacle)
        obstacle = parameters.obstacle;
    guessed_args_clear(&parameters);
    return obstacle || has_shapes ? obstacle : "no other usual block shape divides its threads";
}

static void introduce(FILE *stream, const struct profile_totals *totals,
                      const struct written_rule *rule)
{
    const struct kernel_totals *kernel = rule->kernel;
    const struct shape *shape = &kernel->groups->shape;
    fprintf(stream,
            "\n  # %s\n  # %.1f%% of the GPU time: %s of %s, chiefly with grid %s and block %s.\n",
            format_kernel(kernel->name, NAME_WIDTH).text,
            100 * tally_share(&kernel->tally, &totals->tally),
            format_count(kernel->tally.timed, "launch").text,
            format_time(tally_mean_us(&kernel->tally)).text, format_dimensions(shape->grid).text,
            format_dimensions(shape->block).text);
    if (rule->obstacle)
        fprintf(stream, "  # Left out: %s.\n", rule->obstacle);
}

static int add_rule(struct written_policy *policy, FILE *stream,
                    const struct profile_totals *totals, const struct kernel_totals *kernel,
                    struct error *error)
{
    struct text_builder builder = {0};
    struct written_rule *rule = &policy->rules[policy->rule_count++];
    *rule = (struct written_rule){kernel, write_rule(&builder, totals, kernel)};
    policy->active_count += !rule->obstacle;
    char *text = text_finish(&builder);
    if (!text)
        return error_no_memory(error);
    introduce(stream, totals, rule);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
        fprintf(stream, "  %s%s\n", rule->obstacle ? "# " : "", line);
    free(text);
    return 0;
}

static bool uses_pytorch(const struct profile_totals *totals)
{
    for (const struct kernel_totals *kernel = totals->kernels; kernel; kernel = kernel->hh.next)
        if (text_after(record_text_or(kernel->facts, "object", ""), "libtorch"))
            return true;
    return false;
}

int write_policy(struct written_policy *policy, FILE *stream, const struct profile_totals *totals,
                 struct error *error)
{
    *policy = (struct written_policy){0};
    fputs(heading, stream);
    print_profile_gaps(stream, totals, "# ");
    if (uses_pytorch(totals))
        fputs("\n# The shipped variants for PyTorch may be faster, but they round differently.\n"
              "# include: [pytorch]\n",
              stream);
    fputs("\nkernels:", stream);
    double covered = 0;
    for (const struct kernel_totals *kernel = totals->kernels;
         kernel && covered < ENOUGH_SHARE && policy->rule_count < WRITTEN_MAX_RULES;
         kernel = kernel->hh.next) {
        double share = tally_share(&kernel->tally, &totals->tally);
        if (policy->rule_count && share < LEAST_SHARE)
            break;
        if (add_rule(policy, stream, totals, kernel, error) < 0)
            return -1;
        covered += share;
    }
    return 0;
}
