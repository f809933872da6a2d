#include "policy/parse/type.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"

#include <limits.h>
#include <string.h>

#define MAX_VECTOR_ALIGNMENT 16
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct scalar {
    enum field_kind kind;
    enum float_format format;
    size_t size;
    const char *const *names;
} scalars[] = {
    {FIELD_FLOAT, FLOAT_F32, 4, NAMES("float", "float32", "float32_t", "fp32", "f32")},
    {FIELD_FLOAT, FLOAT_F64, 8, NAMES("double", "float64", "float64_t", "fp64", "f64")},
    {FIELD_FLOAT, FLOAT_F16, 2,
     NAMES("half", "__half", "__nv_half", "nv_half", "Half", "half_t", "float16", "float16_t",
           "_Float16", "fp16", "f16")},
    {FIELD_FLOAT, FLOAT_BF16, 2,
     NAMES("bfloat16", "__nv_bfloat16", "nv_bfloat16", "BFloat16", "bfloat16_t", "__bf16", "bf16")},
    {FIELD_SIGNED, FLOAT_NONE, 4, NAMES("int", "int32_t", "int32", "i32")},
    {FIELD_SIGNED, FLOAT_NONE, 8,
     NAMES("long", "longlong", "int64_t", "int64", "i64", "ssize_t", "ptrdiff_t", "intptr_t",
           "intmax_t")},
    {FIELD_SIGNED, FLOAT_NONE, 2, NAMES("short", "int16_t", "int16", "i16")},
    {FIELD_SIGNED, FLOAT_NONE, 1, NAMES("int8_t", "int8", "i8")},
    {CHAR_MIN < 0 ? FIELD_SIGNED : FIELD_UNSIGNED, FLOAT_NONE, 1, NAMES("char")},
    {FIELD_UNSIGNED, FLOAT_NONE, 4, NAMES("uint", "uint32_t", "uint32", "u32")},
    {FIELD_UNSIGNED, FLOAT_NONE, 8,
     NAMES("ulong", "ulonglong", "uint64_t", "uint64", "u64", "size_t", "uintptr_t", "uintmax_t")},
    {FIELD_UNSIGNED, FLOAT_NONE, 2, NAMES("ushort", "uint16_t", "uint16", "u16")},
    {FIELD_UNSIGNED, FLOAT_NONE, 1,
     NAMES("uchar", "uint8_t", "uint8", "u8", "byte", "bool", "_Bool")},
    {FIELD_PLAIN, FLOAT_NONE, 1,
     NAMES("void", "__nv_fp8_e4m3", "__nv_fp8_e5m2", "Float8_e4m3fn", "Float8_e5m2")},
    {FIELD_PLAIN, FLOAT_NONE, 16, NAMES("__int128", "__int128_t", "__uint128_t")},
};

/* What a vector's name may have before its length. */
static const char *const *const components =
    NAMES("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "longlong",
          "ulonglong", "float", "double", "half", "__half", "nv_half", "__nv_half", "bfloat16",
          "nv_bfloat16", "__nv_bfloat16");

static const char *const aliases[][2] = {
    {"dim3", "uint3"},
    {"cuComplex", "float2"},
    {"cuFloatComplex", "float2"},
    {"cufftComplex", "float2"},
    {"complex<float>", "float2"},
    {"cuDoubleComplex", "double2"},
    {"cufftDoubleComplex", "double2"},
    {"complex<double>", "double2"},
};

static bool find_scalar(const char *name, size_t length, struct type *type)
{
    for (size_t i = 0; i < COUNT_OF(scalars); i++) {
        const struct scalar *scalar = &scalars[i];
        if (chars_index(name, length, scalar->names) < 0)
            continue;
        *type = (struct type){.kind = scalar->kind,
                              .format = scalar->format,
                              .size = scalar->size,
                              .alignment = scalar->size,
                              .is_bool = chars_index(name, length, NAMES("bool", "_Bool")) >= 0,
                              .is_void = chars_equals(name, length, "void")};
        return true;
    }
    return false;
}

/* Takes CUDA 13's suffix, as in double4_32a, off the length. */
static size_t stated_alignment(const char *name, size_t *length)
{
    const char *suffix = strrchr(name, '_');
    int index = suffix ? chars_index(suffix, strlen(suffix), NAMES("_16a", "_32a")) : -1;
    if (index < 0)
        return 0;
    *length = (size_t)(suffix - name);
    return index == 0 ? 16 : 32;
}

static bool find_vector(const char *name, struct type *type, struct type *component)
{
    size_t length = strlen(name);
    size_t alignment = stated_alignment(name, &length);
    if (length < 2 || !chars_is_one_of(name[length - 1], "1234") ||
        chars_index(name, length - 1, components) < 0 || !find_scalar(name, length - 1, component))
        return false;
    if (text_after(name, "char"))
        component->kind = FIELD_SIGNED;
    size_t count = (size_t)(name[length - 1] - '0');
    size_t size = count * component->size;
    if (!alignment && count == 3)
        alignment = component->size;
    if (!alignment)
        alignment = size < MAX_VECTOR_ALIGNMENT ? size : MAX_VECTOR_ALIGNMENT;
    *type = (struct type){.kind = FIELD_PLAIN,
                          .format = component->format,
                          .size = size,
                          .alignment = alignment,
                          .is_vector = true,
                          .length = count};
    return true;
}

bool type_find(const char *name, struct type *type, struct type *component)
{
    if (strcmp(name, "CUdeviceptr") == 0) {
        *type = type_pointer(NULL);
        return find_scalar("void", strlen("void"), component);
    }
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(name, aliases[i][0]) == 0)
            return find_vector(aliases[i][1], type, component);
    return find_scalar(name, strlen(name), type) || find_vector(name, type, component);
}

struct type type_pointer(const struct type *target)
{
    return (struct type){.kind = FIELD_POINTER, .size = 8, .alignment = 8, .element = target};
}

void type_offer_names(struct suggestion *nearest)
{
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        suggestion_offer_all(nearest, scalars[i].names);
}
