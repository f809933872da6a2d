/* The dlsym that the application sees. A sanitizer calls it before its own runtime is ready, so
 * this file is built without one and leaves libc's string functions alone. */
#include "preload/library/core/real_driver.h"
#include "preload/library/hooks/compilers.h"
#include "preload/library/hooks/table.h"

#include <dlfcn.h>

/* Comes back in two registers: a function to jump to, or else the answer. */
struct choice {
    void *answer;
    driver_lookup *jump;
};

struct choice dlsym_choose(void *handle, const char *name, const void *caller);

/* RTLD_NEXT and RTLD_DEFAULT go by the return address, so the real dlsym must be jumped to. No C
 * compiler promises that. */
#if defined(__x86_64__)
__asm__(".pushsection .text\n"
        ".globl dlsym\n"
        ".type dlsym, @function\n"
        "dlsym:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    mov (%rsp), %rdx\n"
        "    sub $24, %rsp\n"
        "    .cfi_adjust_cfa_offset 24\n"
        "    mov %rdi, (%rsp)\n"
        "    mov %rsi, 8(%rsp)\n"
        "    call dlsym_choose\n"
        "    mov (%rsp), %rdi\n"
        "    mov 8(%rsp), %rsi\n"
        "    add $24, %rsp\n"
        "    .cfi_adjust_cfa_offset -24\n"
        "    test %rdx, %rdx\n"
        "    jz 1f\n"
        "    jmp *%rdx\n"
        "1:  ret\n"
        "    .cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection\n");
#elif defined(__aarch64__)
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        "dlsym:\n"
        "    .cfi_startproc\n"
        "    hint 34\n" /* bti c */
        "    stp x29, x30, [sp, -32]!\n"
        "    .cfi_def_cfa_offset 32\n"
        "    .cfi_offset 29, -32\n"
        "    .cfi_offset 30, -24\n"
        "    mov x29, sp\n"
        "    stp x0, x1, [sp, 16]\n"
        "    mov x2, x30\n"
        "    bl dlsym_choose\n"
        "    mov x16, x1\n"
        "    cbz x16, 1f\n"
        "    ldp x0, x1, [sp, 16]\n"
        "1:  ldp x29, x30, [sp], 32\n"
        "    .cfi_restore 29\n"
        "    .cfi_restore 30\n"
        "    .cfi_def_cfa_offset 0\n"
        "    cbz x16, 2f\n"
        "    br x16\n"
        "2:  ret\n"
        "    .cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection\n");
#else
#error "ktune runs on x86-64 and AArch64"
#endif

struct choice dlsym_choose(void *handle, const char *name, const void *caller)
{
    driver_lookup *real = real_dlsym();
    if (name[0] == 'n' && name[1] == 'v') {
        void *hook = compiler_find_hook(&nvrtc_compiler, handle, name);
        if (!hook)
            hook = compiler_find_hook(&nvjitlink_compiler, handle, name);
        return (struct choice){.answer = hook, .jump = hook ? NULL : real};
    }
    bool may_be_cuda = name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
    void *hook = may_be_cuda ? hooks_named(name) : NULL;
    if (!hook)
        return (struct choice){.jump = real};
    void *found = real(handle == RTLD_NEXT ? RTLD_DEFAULT : handle, name);
    bool in_driver = real_driver_ready() && hooks_is_backed(hook);
    /* Our own export must not make a program believe in a driver, or in a newer one. The failing
     * lookup comes last, so that dlerror tells of it. */
    if (found == hook && !in_driver && !real(RTLD_NEXT, name))
        return (struct choice){0};
    if (in_driver && handle != RTLD_NEXT && handle != RTLD_DEFAULT &&
        hooks_substitute(found, caller) == hook)
        return (struct choice){.answer = hook};
    return (struct choice){.jump = real};
}
