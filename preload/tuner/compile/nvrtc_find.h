/* NVRTC and its headers, found at run time in a toolkit or in NVIDIA's pip packages. */
#ifndef KTUNE_TUNER_COMPILE_NVRTC_FIND_H
#define KTUNE_TUNER_COMPILE_NVRTC_FIND_H

#include "policy/base/error.h"
#include "policy/base/text.h"

#include <nvrtc.h>

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(version, nvrtcVersion)                                                                       \
    X(error_text, nvrtcGetErrorString)                                                             \
    X(create, nvrtcCreateProgram)                                                                  \
    X(destroy, nvrtcDestroyProgram)                                                                \
    X(add_name, nvrtcAddNameExpression)                                                            \
    X(compile, nvrtcCompileProgram)                                                                \
    X(lowered_name, nvrtcGetLoweredName)                                                           \
    X(log_size, nvrtcGetProgramLogSize)                                                            \
    X(log, nvrtcGetProgramLog)                                                                     \
    X(cubin_size, nvrtcGetCUBINSize)                                                               \
    X(cubin, nvrtcGetCUBIN)

struct nvrtc {
#define NVRTC_MEMBER(member, symbol) __typeof__(symbol) *(member);
    NVRTC_FUNCTIONS(NVRTC_MEMBER)
#undef NVRTC_MEMBER
    int major;
    int minor;
    char *path;               /* May be null. */
    struct text_list headers; /* The directories of CUDA's own headers. */
};

/* Takes the first whose code a driver of that version can load, or with 0 any. `packages` is a list
 * of Python package folders to look in, and may be null. The library stays loaded. */
int nvrtc_open(struct nvrtc *nvrtc, int driver_version, const struct text_list *packages,
               struct error *error);
void nvrtc_clear(struct nvrtc *nvrtc);

/* The one that tuning would take on this machine, or any where it has no driver. */
int nvrtc_open_here(struct nvrtc *nvrtc, struct error *error);

/* False for an architecture that is newer than it is. */
bool nvrtc_knows(const struct nvrtc *nvrtc, int64_t cc);

#endif
