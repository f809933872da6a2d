/* NVRTC and its headers, found at run time in a toolkit or in NVIDIA's pip packages. */
#ifndef KTUNE_TUNER_COMPILE_NVRTC_FIND_H
#define KTUNE_TUNER_COMPILE_NVRTC_FIND_H

#include "policy/base/error.h"
#include "policy/base/text.h"

#include <nvrtc.h>

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(version, nvrtcVersion)                                                                       \
    X(architecture_count, nvrtcGetNumSupportedArchs)                                               \
    X(architectures, nvrtcGetSupportedArchs)                                                       \
    X(error_text, nvrtcGetErrorString)                                                             \
    X(create, nvrtcCreateProgram)                                                                  \
    X(destroy, nvrtcDestroyProgram)                                                                \
    X(add_name, nvrtcAddNameExpression)                                                            \
    X(compile, nvrtcCompileProgram)                                                                \
    X(lowered_name, nvrtcGetLoweredName)                                                           \
    X(log_size, nvrtcGetProgramLogSize)                                                            \
    X(log, nvrtcGetProgramLog)                                                                     \
    X(ptx_size, nvrtcGetPTXSize)                                                                   \
    X(ptx, nvrtcGetPTX)                                                                            \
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
    bool lacks_architecture;  /* After a failure: some NVRTC would have done for another GPU. */
};

/* Takes the first that supports the compute capability, and whose code a driver of that version can
 * load. Either may be 0, for any. `packages` is a list of Python package folders to look in, and
 * may be null. The library stays loaded. */
int nvrtc_open(struct nvrtc *nvrtc, int driver_version, int64_t cc,
               const struct text_list *packages, struct error *error);
void nvrtc_clear(struct nvrtc *nvrtc);

/* Of this machine's driver, or 0 without one. */
int nvrtc_driver_version_here(void);

/* The first for that driver, whatever the GPU. */
int nvrtc_open_here(struct nvrtc *nvrtc, struct error *error);

bool nvrtc_knows(const struct nvrtc *nvrtc, int64_t cc);

#endif
