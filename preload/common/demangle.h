/* C++ symbols as people read them. */
#ifndef KTUNE_COMMON_DEMANGLE_H
#define KTUNE_COMMON_DEMANGLE_H

/* The signature, or a copy of the symbol where it cannot be demangled. The caller frees it. */
char *demangle(const char *symbol);

/* The names by which a policy can know that kernel. */
struct kernel_names *demangle_names(const char *symbol);

#endif
