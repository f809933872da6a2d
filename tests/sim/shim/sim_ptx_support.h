/* What only C++ that was made from PTX calls: state spaces, and the forms of printf and assert. */
#ifndef KTUNE_SIM_SHIM_PTX_SUPPORT_H
#define KTUNE_SIM_SHIM_PTX_SUPPORT_H

#include "sim_threads.h"

/* No launch starts before the previous one has ended, so there is nothing to wait for. */
asm(".macro griddepcontrol.wait\n.endm");

/* An address in shared memory must fit into 32 bits. */
SIM_FUNCTION(size_t, __cvta_generic_to_shared, (const void *address),
             (const char *)address - sim_self()->block->shared)
SIM_FUNCTION(void *, __cvta_shared_to_generic, (size_t offset),
             sim_self()->block->shared + (unsigned)offset)
SIM_FUNCTION(size_t, __cvta_generic_to_local, (const void *address), (size_t)address)
SIM_FUNCTION(void *, __cvta_local_to_generic, (size_t address), (void *)address)
SIM_FUNCTION(void *, __cvta_global_to_generic, (size_t address), (void *)address)

#ifdef __CUDACC_RTC__
[[noreturn]] SIM_INLINE void __assertfail(const char *, const char *, unsigned, const char *,
                                          size_t)
{
    __trap();
}

/* Each argument lies at a multiple of its size. */
template <typename T> void sim_print_argument(const char *conversion, const char *&next)
{
    next += -(size_t)next % sizeof(T) + sizeof(T);
    printf(conversion, ((const T *)next)[-1]);
}

/* The C library's function of this name takes a va_list. */
#define vprintf sim_vprintf
extern "C" inline int sim_vprintf(const char *format, char *arguments)
{
    for (const char *next = arguments; *format;) {
        char piece[32] = {};
        size_t length = *format == '%' ? 2 + __builtin_strspn(format + 1, "#+- .0123456789hl") : 1;
        memcpy(piece, format, min(length, sizeof piece - 1));
        format += length;
        if (length == 1 || format[-1] == '%')
            printf("%c", format[-1]);
        else if (__builtin_strchr("aAeEfFgG", format[-1]))
            sim_print_argument<double>(piece, next);
        else if (__builtin_strpbrk(piece, "lsp"))
            sim_print_argument<size_t>(piece, next);
        else
            sim_print_argument<unsigned>(piece, next);
    }
    return 0;
}
#endif

#endif
