#include "preload/ptx/opcodes.h"

#include "policy/base/base.h"
#include "policy/base/chars.h"

#include <string.h>

#define ROW(name, text, results, operands, effects) {text, results, operands, effects},
const struct ptx_opcode_row ptx_opcodes[PTX_OPCODE_COUNT] = {PTX_OPCODES(ROW)};

static const struct {
    const char *word;
    struct ptx_type type;
} types[] = {
    {".pred", {PTX_PREDICATE, 1}},
    {".b8", {PTX_BITS, 8}},
    {".b16", {PTX_BITS, 16}},
    {".b32", {PTX_BITS, 32}},
    {".b64", {PTX_BITS, 64}},
    {".u8", {PTX_UNSIGNED, 8}},
    {".u16", {PTX_UNSIGNED, 16}},
    {".u32", {PTX_UNSIGNED, 32}},
    {".u64", {PTX_UNSIGNED, 64}},
    {".s8", {PTX_SIGNED, 8}},
    {".s16", {PTX_SIGNED, 16}},
    {".s32", {PTX_SIGNED, 32}},
    {".s64", {PTX_SIGNED, 64}},
    {".f32", {PTX_FLOAT, 32}},
    {".f64", {PTX_FLOAT, 64}},
    {".f16", {PTX_NARROW_FLOAT, 16}},
    {".bf16", {PTX_NARROW_FLOAT, 16}},
    {".f16x2", {PTX_NARROW_FLOAT, 32}},
    {".bf16x2", {PTX_NARROW_FLOAT, 32}},
};

static const struct {
    const char *word;
    unsigned effects;
} modifiers[] = {
    {".volatile", PTX_ORDERED | PTX_VOLATILE}, {".relaxed", PTX_ORDERED},
    {".mmio", PTX_ORDERED | PTX_VOLATILE},     {".cv", PTX_ORDERED | PTX_VOLATILE},
    {".acquire", PTX_ORDERED | PTX_FENCE},     {".release", PTX_ORDERED | PTX_FENCE},
    {".acq_rel", PTX_ORDERED | PTX_FENCE},
};

/* Clusters, tensor copies and barriers in memory tie threads in ways that no analysis follows. */
static const char *const refused_modifiers[] = {
    ".cluster", ".shared::cluster", ".bulk", ".mbarrier", ".reduce", ".b128", ".unified", NULL,
};

static bool starts_with(const char *text, size_t length, const char *prefix)
{
    size_t prefix_length = strlen(prefix);
    return length >= prefix_length && memcmp(text, prefix, prefix_length) == 0;
}

int ptx_opcode_find(const char *mnemonic, size_t length)
{
    int found = -1;
    size_t longest = 0;
    for (int i = 0; i < PTX_OPCODE_COUNT; i++) {
        const char *text = ptx_opcodes[i].text;
        if (text[0] != mnemonic[0] || !starts_with(mnemonic, length, text))
            continue;
        size_t end = strlen(text);
        if (end > longest && (end == length || mnemonic[end] == '.')) {
            found = i;
            longest = end;
        }
    }
    return found;
}

struct ptx_type ptx_type_find(const char *word, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (chars_equals(word, length, types[i].word))
            return types[i].type;
    return (struct ptx_type){0};
}

enum ptx_space ptx_space_find(const char *word, size_t length)
{
    static const char *const words[] = {".global", ".shared", ".local", ".const", ".param", NULL};
    if (chars_equals(word, length, ".shared::cta"))
        return PTX_SHARED;
    if (chars_equals(word, length, ".param::entry") || chars_equals(word, length, ".param::func"))
        return PTX_PARAM;
    return (enum ptx_space)(chars_index(word, length, words) + 1);
}

bool ptx_modifier_effects(const char *word, size_t length, unsigned *effects)
{
    for (size_t i = 0; i < COUNT_OF(modifiers); i++)
        if (chars_equals(word, length, modifiers[i].word))
            *effects |= modifiers[i].effects;
    return chars_index(word, length, refused_modifiers) < 0 &&
           !starts_with(word, length, ".mbarrier::");
}

bool ptx_special_find(const char *word, size_t length, enum ptx_special *special,
                      unsigned *dimension)
{
    static const char *const indices[] = {"%tid.", "%ntid.", "%ctaid.", "%nctaid.", NULL};
    static const char *const lanes[] = {
        "%laneid",      "%lanemask_eq", "%lanemask_lt", "%lanemask_le",
        "%lanemask_gt", "%lanemask_ge", NULL,
    };
    static const char *const hardware[] = {
        "%warpid",
        "%nwarpid",
        "%smid",
        "%nsmid",
        "%clock",
        "%clock64",
        "%globaltimer",
        "%globaltimer_lo",
        "%globaltimer_hi",
        "%dynamic_smem_size",
        "%envreg1",
        "%envreg2",
        NULL,
    };
    int found = chars_index(word, length - 1, indices);
    if (found >= 0 && chars_is_one_of(word[length - 1], "xyz")) {
        *special = (enum ptx_special)found;
        *dimension = (unsigned)(word[length - 1] - 'x');
        return true;
    }
    found = chars_index(word, length, lanes);
    *special = found >= 0 ? (enum ptx_special)(PTX_LANEID + found) : PTX_HARDWARE_REGISTER;
    *dimension = 0;
    return found >= 0 || chars_index(word, length, hardware) >= 0;
}

unsigned ptx_special_effects(enum ptx_special special)
{
    if (special == PTX_HARDWARE_REGISTER)
        return PTX_HARDWARE;
    return special >= PTX_LANEID ? PTX_WARP : 0;
}
