/* NVRTC holds a program's PTX beside its cubin, so both are read as soon as it has compiled them.
 */
#include "preload/library/hooks/compilers.h"

#include <errno.h>
#include <nvrtc.h>

enum {
    COMPILE,
    CUBIN_SIZE,
    CUBIN,
    PTX_SIZE,
    PTX,
    FUNCTION_COUNT
};

/* Empty where there is none. */
static struct blob fetch(nvrtcProgram program, __typeof__(nvrtcGetPTXSize) *get_size,
                         __typeof__(nvrtcGetPTX) *get)
{
    size_t size = 0;
    struct blob output = {0};
    if (get_size(program, &size) == NVRTC_SUCCESS && size > 1 &&
        blob_fill(&output, NULL, size) == 0 && get(program, output.data) != NVRTC_SUCCESS)
        blob_clear(&output);
    return output;
}

static nvrtcResult compile(void **real, nvrtcProgram program, int count, const char *const *options)
{
    __typeof__(nvrtcCompileProgram) *real_compile = real[COMPILE];
    nvrtcResult result = real_compile(program, count, options);
    int saved_errno = errno;
    uint64_t hash;
    if (result == NVRTC_SUCCESS &&
        compiler_needs_ptx(fetch(program, real[CUBIN_SIZE], real[CUBIN]), &hash)) {
        struct blob ptx = fetch(program, real[PTX_SIZE], real[PTX]);
        if (ptx.size)
            compiler_keep_ptx(hash, options, count > 0 ? (size_t)count : 0, &ptx, 1);
        blob_clear(&ptx);
    }
    errno = saved_errno;
    return result;
}

#define HOOKS(release)                                                                             \
    static nvrtcResult compile_##release(nvrtcProgram program, int count,                          \
                                         const char *const *options)                               \
    {                                                                                              \
        return compile(nvrtc_compiler.releases[release], program, count, options);                 \
    }
HOOKS(0)
HOOKS(1)

static const struct compiler_function functions[FUNCTION_COUNT] = {
    [COMPILE] = {"nvrtcCompileProgram", {compile_0, compile_1}},
    [CUBIN_SIZE] = {.name = "nvrtcGetCUBINSize"},
    [CUBIN] = {.name = "nvrtcGetCUBIN"},
    [PTX_SIZE] = {.name = "nvrtcGetPTXSize"},
    [PTX] = {.name = "nvrtcGetPTX"},
};

struct compiler nvrtc_compiler = {.functions = functions, .function_count = FUNCTION_COUNT};
