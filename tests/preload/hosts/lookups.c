/* A program without a driver. It prints what the loader's lookups give. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void look_up(const char *label, void *handle, const char *name)
{
    errno = EDOM;
    void *found = dlsym(handle, name);
    int cause = errno;
    const char *error = dlerror();
    Dl_info home;
    printf("%s %s: %s", label, name,
           found && dladdr(found, &home) ? basename(home.dli_fname) : "-");
    if (error)
        printf(", %s", strstr(error, "undefined symbol") ? strstr(error, "undefined") : error);
    printf("%s%s\n", cause == EDOM ? "" : ", errno changed", dlerror() ? ", a second error" : "");
}

int main(void)
{
    static const char *const names[] = {"getsid", "no_such_name", "cuLaunchKernel",
                                        "cuGetProcAddress_v2", "cuInit"};
    void *library = dlopen("libm.so.6", RTLD_NOW);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        look_up("default", RTLD_DEFAULT, names[i]);
        look_up("next", RTLD_NEXT, names[i]);
        look_up("handle", library, names[i]);
    }
    /* The answer is 0 in a container, if the session's leader is outside it. */
    printf("session %s\n", getsid(0) == syscall(SYS_getsid, 0) ? "found" : "missing");
    return 0;
}
