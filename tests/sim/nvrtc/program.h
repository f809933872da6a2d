/* An NVRTC program, and its compilation into a host object for the simulated driver. */
#ifndef KTUNE_SIM_NVRTC_PROGRAM_H
#define KTUNE_SIM_NVRTC_PROGRAM_H

#include "tests/sim/elf_file.h"

#include <nvrtc.h>

/* A header and its contents, or a name expression and its lowered name. */
struct named_text {
    struct named_text *next;
    char *name, *text;
};

struct _nvrtcProgram {
    char *name, *source;
    struct named_text *headers, *expressions;
    bool compiled;
    char *log;
    struct elf_file object;
};

nvrtcResult program_compile(nvrtcProgram program, const char *const *options, int count);

#endif
