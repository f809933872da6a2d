#include "preload/tuner/launcher/draft.h"

#include "policy/chars.h"
#include "policy/demangled.h"
#include "preload/tuner/launcher/listing.h"
#include "preload/tuner/launcher/parameters.h"
#include "preload/tuner/launcher/reshape.h"
#include "preload/tuner/launcher/wording.h"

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

static struct demangled_parts split(const struct census_kernel *kernel)
{
    return demangled_split(kernel->name);
}

/* Overloads share it, as do the same function's copies in several modules. */
static bool has_namesake(const struct census *census, const struct census_kernel *kernel)
{
    struct demangled_parts own = split(kernel);
    size_t length = own.parameters - own.plain;
    for (const struct census_kernel *other = census->kernels; other; other = other->hh.next) {
        struct demangled_parts parts = split(other);
        if (other != kernel && parts.parameters - parts.plain == length &&
            memcmp(other->name + parts.plain, kernel->name + own.plain, length) == 0)
            return true;
    }
    return false;
}

static bool has_twin(const struct census *census, const struct census_kernel *kernel)
{
    for (const struct census_kernel *other = census->kernels; other; other = other->hh.next)
        if (other != kernel && strcmp(other->name, kernel->name) == 0)
            return true;
    return false;
}

static void write_name(struct writer *rule, const char *name, size_t length)
{
    bool is_plain = chars_word_length(name) == length;
    writer_format(rule, "%s", is_plain ? "" : "'");
    for (const char *at = name; at < name + length; at++) {
        if (*at == '\'')
            writer_format(rule, "''");
        else
            writer_format(rule, "%c", *at < ' ' || *at > '~' || *at == '$' ? '?' : *at);
    }
    writer_format(rule, "%s\n", is_plain ? "" : "'");
}

/* Names outlast a rebuild, which symbols and code need not. Those serve where names are shared. */
static void write_match(struct writer *rule, const struct census *census,
                        const struct census_kernel *kernel)
{
    struct demangled_parts parts = split(kernel);
    const char *symbol = record_text_or(kernel->facts, "symbol", "");
    const char *code = record_text(kernel->facts, "code");
    writer_format(rule, "- match: ");
    if (has_namesake(census, kernel))
        write_name(rule, symbol, strlen(symbol));
    else
        write_name(rule, kernel->name + parts.qualified, parts.parameters - parts.qualified);
    if (code && has_twin(census, kernel))
        writer_format(rule, "  code: '%s'\n", code);
    if (parts.parameters - parts.qualified > NAME_WIDTH / 2 || has_namesake(census, kernel)) {
        writer_format(rule, "  name: ");
        write_name(rule, kernel->name + parts.plain, parts.plain_end - parts.plain);
    }
}

/* Gives the obstacle, if there is one. */
static const char *write_rule(struct writer *rule, const struct census *census,
                              const struct census_kernel *kernel)
{
    const uint32_t *block = kernel->geometries->shape.block;
    struct parameters parameters = parameters_describe(kernel->geometries->facts);
    rule->failed = !parameters.args || !parameters.key;
    write_match(rule, census, kernel);
    if (parameters.has_bits)
        writer_format(rule, "  # Floating-point scalars are declared as integers, for `key`.\n");
    if (!rule->failed)
        writer_format(rule,
                      "  args: %s\n"
                      "  when: block.x == %u && block.y == %u && block.z == %u && shared == %u\n"
                      "  key: %s\n"
                      "  max_keys: %d\n",
                      parameters.args, block[0], block[1], block[2],
                      kernel->geometries->shape.shared, parameters.key, MAX_KEYS);
    bool has_shapes = reshape_write(rule, kernel);
    const char *obstacle = reshape_obstacle(kernel);
    if (!obstacle)
        obstacle = parameters.obstacle;
    parameters_clear(&parameters);
    return obstacle || has_shapes ? obstacle : "no other usual block shape divides its threads";
}

static void introduce(FILE *stream, const struct census *census, const struct draft_rule *rule)
{
    const struct census_kernel *kernel = rule->kernel;
    const struct shape *shape = &kernel->geometries->shape;
    fprintf(stream,
            "\n  # %s\n  # %.1f%% of the GPU time: %s of %s, chiefly with grid %s and block %s.\n",
            wording_kernel(kernel->name, NAME_WIDTH).text,
            100 * tally_share(&kernel->tally, &census->tally),
            wording_count(kernel->tally.timed, "launch", "launches").text,
            wording_time(tally_mean_us(&kernel->tally)).text, wording_dimensions(shape->grid).text,
            wording_dimensions(shape->block).text);
    if (rule->obstacle)
        fprintf(stream, "  # Left out: %s.\n", rule->obstacle);
}

static int add_rule(struct draft *draft, FILE *stream, const struct census *census,
                    const struct census_kernel *kernel, struct error *error)
{
    struct writer writer = {0};
    struct draft_rule *rule = &draft->rules[draft->rule_count++];
    *rule = (struct draft_rule){kernel, write_rule(&writer, census, kernel)};
    draft->active_count += !rule->obstacle;
    char *text = writer_finish(&writer);
    if (!text)
        return error_no_memory(error);
    introduce(stream, census, rule);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
        fprintf(stream, "  %s%s\n", rule->obstacle ? "# " : "", line);
    free(text);
    return 0;
}

static bool uses_pytorch(const struct census *census)
{
    for (const struct census_kernel *kernel = census->kernels; kernel; kernel = kernel->hh.next)
        if (chars_starts_with(record_text_or(kernel->facts, "object", ""), "libtorch"))
            return true;
    return false;
}

int draft_write(struct draft *draft, FILE *stream, const struct census *census, struct error *error)
{
    *draft = (struct draft){0};
    fputs(heading, stream);
    listing_print_gaps(stream, census, "# ");
    if (uses_pytorch(census))
        fputs("\n# The shipped variants for PyTorch may be faster, but they round differently.\n"
              "# include: [pytorch]\n",
              stream);
    fputs("\nkernels:", stream);
    double covered = 0;
    for (const struct census_kernel *kernel = census->kernels;
         kernel && covered < ENOUGH_SHARE && draft->rule_count < DRAFT_MAX_RULES;
         kernel = kernel->hh.next) {
        double share = tally_share(&kernel->tally, &census->tally);
        if (draft->rule_count && share < LEAST_SHARE)
            break;
        if (add_rule(draft, stream, census, kernel, error) < 0)
            return -1;
        covered += share;
    }
    return 0;
}
