/* C++ symbols as people read them. */
#ifndef KTUNE_COMMON_DEMANGLE_H
#define KTUNE_COMMON_DEMANGLE_H

/* The signature, or a copy of the symbol where it cannot be demangled. The caller frees it, and
 * holds no lock: this may call the loader. */
char *demangle(const char *symbol);

/* The names by which a policy can know that kernel, under the same conditions. */
struct kernel_names *demangle_names(const char *symbol);

/* Does that loading ahead. A launch may come from a thread that the loader is waiting for. */
void demangle_prepare(void);

#endif
