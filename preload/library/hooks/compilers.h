/* Stands in for NVRTC and nvJitLink in programs that find them with dlsym, as Python's frameworks
 * do. The hooks keep the PTX of each cubin in the cache, and change nothing that the program gets.
 */
#ifndef KTUNE_LIBRARY_HOOKS_COMPILERS_H
#define KTUNE_LIBRARY_HOOKS_COMPILERS_H

#include "policy/base/file.h"
#include "policy/base/text.h"

#include <stdint.h>

/* A process may hold two releases of a compiler, and each knows only its own handles. So each has
 * its own hooks. A third release gets none. */
#define COMPILER_RELEASES 2

struct compiler_function {
    const char *name;
    void *hooks[COMPILER_RELEASES]; /* Null for a function that the hooks only call. */
};

struct compiler {
    const struct compiler_function *functions;
    size_t function_count;
    /* The real functions in the same order. Each list is set before its hooks are handed out. */
    void **_Atomic releases[COMPILER_RELEASES];
};

extern struct compiler nvrtc_compiler, nvjitlink_compiler;

/* What dlsym is to give in place of the real function, or null. */
void *compiler_find_hook(struct compiler *compiler, void *handle, const char *name);

/* Takes the cubin over. False if it is empty, or if the cache has its PTX already. */
bool compiler_needs_ptx(struct blob cubin, uint64_t *cubin_hash);

/* Takes all of the compiler's options. Without texts, it notes that the cubin has no PTX. */
void compiler_keep_ptx(uint64_t cubin_hash, const char *const *options, size_t option_count,
                       const struct blob *texts, size_t text_count);

#endif
