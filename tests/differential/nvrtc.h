/* Compiles CUDA C++ with one NVRTC library. A process may have the real and the simulated one. */
#ifndef KTUNE_DIFFERENTIAL_NVRTC_H
#define KTUNE_DIFFERENTIAL_NVRTC_H

#include "policy/base/error.h"
#include "policy/base/file.h"

#include <stdbool.h>

struct nvrtc;

/* It lasts as long as the process. */
struct nvrtc *nvrtc_open(const char *path, struct error *error);

/* Which multiplications and additions may be fused. */
enum fusing {
    FUSING_ALLOWED,
    FUSING_NONE,
    FUSING_NOT_BY_ASSEMBLER, /* Gives the same PTX as FUSING_ALLOWED. */
};

struct nvrtc_job {
    const char *source;
    int architecture;
    enum fusing fusing;
    bool is_unoptimised;
    bool is_candidate;        /* Gets the tuner's options, and gives PTX or a cubin but not both. */
    const char *include_path; /* Or null. */
    /* Either may be null. Without a cubin, the assembler does not run. */
    struct blob *ptx;
    struct blob *cubin;
};

/* Gives 0, or -1 with the compiler's log. */
int nvrtc_compile(const struct nvrtc *nvrtc, const struct nvrtc_job *job, struct error *error);

#endif
