#include "preload/ptx/emit/prelude.h"

#include <string.h>

static const char basics[] =
    "typedef unsigned char u8;\n"
    "typedef unsigned short u16;\n"
    "typedef unsigned int u32;\n"
    "typedef unsigned long long u64;\n"
    "typedef signed char s8;\n"
    "typedef short s16;\n"
    "typedef int s32;\n"
    "typedef long long s64;\n"
    "#define HELPER static __device__ __forceinline__\n"
    "\n"
    "// PTX may read as one type what it wrote as another.\n"
    "template <class T, int N> struct __attribute__((may_alias, aligned(sizeof(T) * N))) vector {\n"
    "    T at[N];\n"
    "};\n"
    "template <class T> HELPER T load(const char *from) { return ((const vector<T, 1> "
    "*)from)->at[0]; }\n"
    "template <class T> HELPER void store(char *to, T value) { ((vector<T, 1> *)to)->at[0] = "
    "value; "
    "}\n";

static const struct {
    const char *use;
    const char *definition;
} helpers[] = {
    {"bytes<", "template <int N, int A> struct alignas(A) bytes { char at[N]; };\n"},
    {"grid_size ", "struct grid_size { u32 x, y, z; };\n"},
    {"vprintf(", "extern \"C\" __device__ int vprintf(const char *format, char *arguments);\n"},
    {"load_read_only<",
     "template <class T, class Bits> HELPER T load_read_only_as(const char *from)\n"
     "{\n"
     "    Bits bits = __ldg((const Bits *)from);\n"
     "    return load<T>((const char *)&bits);\n"
     "}\n"
     "template <class T> HELPER T load_read_only(const char *from)\n"
     "{\n"
     "    if constexpr (sizeof(T) == 16) return load_read_only_as<T, uint4>(from);\n"
     "    else if constexpr (sizeof(T) == 8) return load_read_only_as<T, u64>(from);\n"
     "    else if constexpr (sizeof(T) == 4) return load_read_only_as<T, u32>(from);\n"
     "    else if constexpr (sizeof(T) == 2) return load_read_only_as<T, u16>(from);\n"
     "    else return load_read_only_as<T, u8>(from);\n"
     "}\n"},
    {"load_unaligned<",
     "// It reads only aligned words that hold a wanted byte.\n"
     "template <class T> HELPER T load_unaligned(const char *from, u32 skew)\n"
     "{\n"
     "    constexpr int count = sizeof(T) / 8;\n"
     "    vector<u64, count> result;\n"
     "    u64 low = load<u64>(from - skew);\n"
     "    for (int i = 0; i < count; i++) {\n"
     "        u64 high = i + 1 < count || skew ? load<u64>(from - skew + 8 * (i + 1)) : 0;\n"
     "        result.at[i] = low >> 8 * skew | high << 1 << (63 - 8 * skew);\n"
     "        low = high;\n"
     "    }\n"
     "    return load<T>((const char *)&result);\n"
     "}\n"},
    {"as_written(",
     "// The compiler cannot see through this. Only the assembler may fuse, as in the original.\n"
     "HELPER float as_written(float value)\n"
     "{\n"
     "    u32 bits = __float_as_uint(value);\n"
     "    asm(\"\" : \"+r\"(bits));\n"
     "    return __uint_as_float(bits);\n"
     "}\n"
     "HELPER double as_written(double value)\n"
     "{\n"
     "    s64 bits = __double_as_longlong(value);\n"
     "    asm(\"\" : \"+l\"(bits));\n"
     "    return __longlong_as_double(bits);\n"
     "}\n"},
    {"high_product(", "HELPER u32 high_product(u32 a, u32 b) { return __umulhi(a, b); }\n"
                      "HELPER u32 high_product(s32 a, s32 b) { return __mulhi(a, b); }\n"
                      "HELPER u64 high_product(u64 a, u64 b) { return __umul64hi(a, b); }\n"
                      "HELPER u64 high_product(s64 a, s64 b) { return __mul64hi(a, b); }\n"},
    {"quotient<", "// A GPU divides by zero without a trap, and gives all ones.\n"
                  "template <class T> HELPER T quotient(T a, T b)\n"
                  "{\n"
                  "    T result = a / (b ? b : 1);\n"
                  "    return b ? result : (T)-1;\n"
                  "}\n"},
    {"signed_quotient<", "template <class T> HELPER T signed_quotient(T a, T b)\n"
                         "{\n"
                         "    T result = a / ((b == 0) | (b == -1) ? 1 : b);\n"
                         "    return b == 0 ? (T)-1 : b == -1 ? (T)(0 - (u64)a) : result;\n"
                         "}\n"},
    {"remainder_of<", "template <class T> HELPER T remainder_of(T a, T b)\n"
                      "{\n"
                      "    T result = a % (b ? b : 1);\n"
                      "    return b ? result : (T)-1;\n"
                      "}\n"},
    {"signed_remainder<", "template <class T> HELPER T signed_remainder(T a, T b)\n"
                          "{\n"
                          "    T result = a % ((b == 0) | (b == -1) ? 1 : b);\n"
                          "    return b ? result : (T)-1;\n"
                          "}\n"},
    {"shift_left<", "template <class T> HELPER T shift_left(T a, u32 count)\n"
                    "{\n"
                    "    return count < sizeof(T) * 8 ? a << count : 0;\n"
                    "}\n"},
    {"shift_right<", "template <class T> HELPER T shift_right(T a, u32 count)\n"
                     "{\n"
                     "    return count < sizeof(T) * 8 ? a >> count : a < 0 ? (T)-1 : 0;\n"
                     "}\n"},
    {"at_run_time<", "// The assembler does not know that the grid's depth is small.\n"
                     "template <class T> HELPER T at_run_time(T value)\n"
                     "{\n"
                     "    u32 depth = gridDim.z;\n"
                     "    u64 bits = 0;\n"
                     "    asm(\"\" : \"+r\"(depth));\n"
                     "    memcpy(&bits, &value, sizeof value);\n"
                     "    bits |= depth >> 31;\n"
                     "    memcpy(&value, &bits, sizeof value);\n"
                     "    return value;\n"
                     "}\n"},
    {"insert_bits<",
     "template <class T> HELPER T insert_bits(T bits, T into, u32 start, u32 count)\n"
     "{\n"
     "    T mask = (T)-1 >> (sizeof(T) * 8 - count) << start;\n"
     "    return (into & ~mask) | (bits << start & mask);\n"
     "}\n"},
    {"add_carrying<", "template <class T> HELPER T add_carrying(T a, T b, bool in, bool &out)\n"
                      "{\n"
                      "    T sum = a + b, result = sum + in;\n"
                      "    out = (sum < a) | (result < sum);\n"
                      "    return result;\n"
                      "}\n"},
    {"subtract_borrowing<",
     "template <class T> HELPER T subtract_borrowing(T a, T b, bool in, bool &out)\n"
     "{\n"
     "    out = (a < b) | ((a == b) & in);\n"
     "    return a - b - in;\n"
     "}\n"},
};

void ptx_prelude_append(struct text_builder *text, const char *kernel)
{
    text_append(text, basics, strlen(basics));
    for (size_t i = 0; i < COUNT_OF(helpers); i++)
        if (strstr(kernel, helpers[i].use))
            text_append(text, helpers[i].definition, strlen(helpers[i].definition));
}
