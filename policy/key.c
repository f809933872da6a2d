#include "policy/key.h"

#include "policy/base/number.h"
#include "policy/base/text.h"
#include "policy/name_parts.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* A bucket's word has its divisor in the low bits. Above them is 0 for a value below 1, and else
 * one more than the power of two's exponent. */
#define BUCKET_SHIFT 8

static inline int64_t divisor_of(int64_t value)
{
    uint64_t bits = (uint64_t)value | KEY_MAX_DIVISOR;
    return (int64_t)(bits & -bits);
}

static inline int64_t bucket_of(int64_t value)
{
    int64_t rank = value <= 1 ? value == 1 : 65 - __builtin_clzll((uint64_t)value - 1);
    return rank << BUCKET_SHIFT | divisor_of(value);
}

static inline bool evaluate_part(const struct key_part *part, const struct scope *scope,
                                 int64_t *word)
{
    if (!part->expression)
        *word = instruction_argument(&part->load, part->load.opcode, scope);
    else if (!expression_evaluate(part->expression, scope, word))
        return false;
    if (part->kind == KEY_BUCKET)
        *word = bucket_of(*word);
    else if (part->kind == KEY_DIVISOR)
        *word = divisor_of(*word);
    return true;
}

/* 0 for null, -1 - i if part i is the first with that address, and else its alignment. */
static inline int64_t pointer_word(const struct key_plan *plan, size_t index, int64_t *addresses,
                                   const struct scope *scope)
{
    int64_t address = instruction_argument(&plan->parts[index].load, OP_INT64, scope);
    addresses[index] = address;
    size_t first = plan->first_pointer;
    while (addresses[first] != address)
        first++;
    return !address ? 0 : first < index ? -1 - (int64_t)first : divisor_of(address);
}

static inline uint64_t mix(uint64_t hash, uint64_t word)
{
    return (hash + word) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline uint64_t put_dimensions(int64_t *words, const uint32_t *sizes)
{
    words[0] = sizes[0];
    words[1] = sizes[1];
    words[2] = sizes[2];
    return sizes[0] + ((uint64_t)sizes[1] << 20) + ((uint64_t)sizes[2] << 40);
}

static inline int64_t blocks_exponent(const uint32_t *grid)
{
    uint64_t blocks = (uint64_t)grid[0] * grid[1] * grid[2];
    int64_t bits = blocks <= 1 ? 0 : 64 - __builtin_clzll(blocks - 1);
    return bits < 62 ? bits + bits % 2 : 62;
}

bool key_evaluate(const struct rule *rule, const struct scope *scope, struct key *key)
{
    const struct key_plan plan = *rule->key;
    int64_t addresses[KEY_MAX_WORDS];
    uint64_t hash = 0;
    for (size_t i = 0; i < plan.first_pointer; i++) {
        if (!evaluate_part(&plan.parts[i], scope, &key->words[i]))
            return false;
        hash = mix(hash, (uint64_t)key->words[i]);
    }
    for (size_t i = plan.first_pointer; i < plan.part_count; i++) {
        key->words[i] = pointer_word(&plan, i, addresses, scope);
        hash = mix(hash, (uint64_t)key->words[i]);
    }

    /* Few launches differ only in their cluster or cooperation, so the hash does without those. */
    const struct shape *shape = scope->shape;
    int64_t *words = key->words + plan.part_count;
    put_dimensions(words + KEY_CLUSTER, shape->cluster);
    words[KEY_COOPERATIVE] = shape->cooperative;
    words[KEY_SHARED] = shape->shared;
    hash = mix(mix(hash, shape->shared), put_dimensions(words + KEY_BLOCK, shape->block));
    key->hash = plan.has_grid ? mix(hash, put_dimensions(words + KEY_GRID, shape->grid)) : hash;
    key->count = plan.part_count + (plan.has_grid ? KEY_SHAPE_WORDS : KEY_GRID + plan.has_blocks);
    if (plan.has_blocks) {
        words[KEY_GRID] = blocks_exponent(shape->grid);
        key->hash = mix(hash, (uint64_t)words[KEY_GRID]);
    }
    return true;
}

static double half_value(uint16_t bits)
{
    int exponent = bits >> 10 & 0x1f;
    int fraction = bits & 0x3ff;
    double size = exponent == 0x1f ? (fraction ? NAN : INFINITY)
                  : exponent       ? ldexp(0x400 | fraction, exponent - 25)
                                   : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

/* A NaN shows its bits, since those tell keys apart. */
static struct spelled_real spell_float(int64_t word, enum float_format format)
{
    union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)word << (format == FLOAT_BF16 ? 16 : 0)};
    double value = format == FLOAT_F16 ? half_value((uint16_t)word) : single.value;
    if (format == FLOAT_F64)
        memcpy(&value, &word, sizeof value);
    if (!isnan(value))
        return number_spell_real(value, format != FLOAT_F64);
    struct spelled_real spelled;
    snprintf(spelled.text, sizeof spelled.text, "nan(%#" PRIx64 ")", (uint64_t)word);
    return spelled;
}

/* Each of the describe functions puts a space after what it writes. */
static void describe_part(struct text_builder *text, const struct key_plan *plan, size_t index,
                          int64_t word)
{
    const char *name = plan->parts[index].name;
    enum key_part_kind kind = plan->parts[index].kind;
    if (kind == KEY_EXPRESSION || kind == KEY_INTEGER) {
        text_append_format(text, "%s=%" PRId64 " ", name, word);
    } else if (kind == KEY_FLOAT) {
        text_append_format(text, "%s=%s ", name, spell_float(word, plan->parts[index].format).text);
    } else if (kind == KEY_BUCKET) {
        int64_t rank = word >> BUCKET_SHIFT;
        text_append_format(text, "%s=%" PRIu64 "/%" PRId64 " ", name,
                           rank ? UINT64_C(1) << (rank - 1) : 0, word & ((1 << BUCKET_SHIFT) - 1));
    } else if (word <= 0) {
        text_append_format(text, "%s=%s ", name, word ? plan->parts[-1 - word].name : "null");
    } else if (word != KEY_MAX_DIVISOR) {
        text_append_format(text, "%s(%s)=%" PRId64 " ", kind == KEY_POINTER ? "align" : "divisor",
                           name, word);
    }
}

static void describe_dimensions(struct text_builder *text, const char *name, const int64_t *words)
{
    size_t count = words[2] != 1 ? 3 : words[1] != 1 ? 2 : 1;
    text_append_format(text, "%s=", name);
    for (size_t i = 0; i < count; i++)
        text_append_format(text, "%" PRId64 "%c", words[i], i + 1 < count ? 'x' : ' ');
}

static void describe_shape(struct text_builder *text, const struct key_plan *plan,
                           const int64_t *words)
{
    if (plan->has_grid)
        describe_dimensions(text, "grid", words + KEY_GRID);
    if (plan->has_blocks)
        text_append_format(text, "blocks<=%" PRIu64 " ", UINT64_C(1) << words[KEY_GRID]);
    describe_dimensions(text, "block", words + KEY_BLOCK);
    if (words[KEY_SHARED])
        text_append_format(text, "shared=%" PRId64 " ", words[KEY_SHARED]);
    if (words[KEY_CLUSTER] || words[KEY_CLUSTER + 1] || words[KEY_CLUSTER + 2])
        describe_dimensions(text, "cluster", words + KEY_CLUSTER);
    if (words[KEY_COOPERATIVE])
        text_append_format(text, "cooperative ");
}

char *key_text(const struct rule *rule, const int64_t *words)
{
    const struct key_plan *plan = rule->key;
    struct text_builder text = {0};
    for (size_t i = 0; i < plan->first_pointer; i++)
        describe_part(&text, plan, i, words[i]);
    describe_shape(&text, plan, words + plan->part_count);
    for (size_t i = plan->first_pointer; i < plan->part_count; i++)
        describe_part(&text, plan, i, words[i]);
    char *line = text_finish(&text);
    if (line)
        line[strlen(line) - 1] = '\0';
    return line;
}

const char *key_word_name(const struct rule *rule, size_t word)
{
    static const char *const shape_names[KEY_SHAPE_WORDS] = {
        "block.x",   "block.y",     "block.z", "shared", "cluster.x", "cluster.y",
        "cluster.z", "cooperative", "grid.x",  "grid.y", "grid.z"};
    const struct key_plan *plan = rule->key;
    return word < plan->part_count ? plan->parts[word].name : shape_names[word - plan->part_count];
}

/* The kernel's own type for a part that is one whole parameter, where that is float or double. */
static enum float_format true_format(const struct key_part *part, const char *kernel)
{
    if (part->expression && part->expression->written_count != 1)
        return FLOAT_NONE;
    const struct instruction *load = part->expression ? part->expression->written : &part->load;
    uint8_t size = load->operand ? 0 : instruction_argument_size(load);
    if (size == sizeof(double) && name_has_parameter(kernel, load->index, "double"))
        return FLOAT_F64;
    return size == sizeof(float) && name_has_parameter(kernel, load->index, "float") ? FLOAT_F32
                                                                                     : FLOAT_NONE;
}

#define LEAVE_OUT "leave it out of `key` unless a variant relies on its value"
#define COARSER "give a coarser `key`, as with bucket()"

char *key_advice(const struct rule *rule, const struct key *key, size_t word, const char *kernel)
{
    const struct key_plan *plan = rule->key;
    if (word >= plan->part_count + KEY_GRID)
        return strdup(COARSER);
    if (word >= plan->first_pointer)
        return strdup("every key holds that, so raise `max_keys`");
    const struct key_part *part = &plan->parts[word];
    if (part->is_constant)
        return strdup("take it out of `constants`, or raise `max_keys`");
    if (part->kind == KEY_FLOAT)
        return strdup(LEAVE_OUT);
    enum float_format format = true_format(part, kernel);
    if (!format)
        return strdup(part->kind == KEY_BUCKET || part->kind == KEY_DIVISOR
                          ? "leave it out of `key`, or raise `max_keys`"
                          : COARSER);
    const char *type = format == FLOAT_F64 ? "double" : "float";
    if (part->kind == KEY_BUCKET || part->kind == KEY_DIVISOR)
        return text_format("it is a %s, so declare it as one, and " LEAVE_OUT, type);
    return text_format("it is the %s %s, so declare it as one, and " LEAVE_OUT, type,
                       spell_float(key->words[word], format).text);
}
