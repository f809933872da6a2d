#include "preload/library/hooks/bypass.h"

#include "policy/base/text.h"
#include "preload/common/log.h"
#include "preload/common/options.h"
#include "preload/library/core/real_driver.h"
#include "preload/library/core/state.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

static atomic_bool saw_launch;
static pid_t first_process;

__attribute__((constructor)) static void note_process(void)
{
    first_process = getpid();
}

void bypass_note_launch(void)
{
    if (!saw_launch)
        saw_launch = true;
}

static int is_driver(struct dl_phdr_info *object, size_t info_size, void *argument)
{
    (void)info_size;
    (void)argument;
    return text_after(basename(object->dlpi_name), "libcuda.so") != NULL;
}

/* Null where the program finds our own launch hook first. Its handle does not come from dlopen,
 * which may belong to a library that has ended. */
static const char *find_library_ahead(void)
{
    Dl_info first;
    Dl_info own;
    void *launch = real_dlsym()(_r_debug.r_map, "cuLaunchKernel");
    bool is_other = launch && dladdr(launch, &first) && dladdr(&saw_launch, &own) &&
                    first.dli_fbase != own.dli_fbase;
    return is_other ? first.dli_fname : NULL;
}

/* The library may never have started, so the options have to tell. */
static bool expects_launches(void)
{
    const struct options *options = options_get();
    bool ignores_launches = !process_state.slow_path_reasons && !process_state.tracking;
    return options->policy && options->mode != MODE_OFF && options->mode != MODE_OBSERVE &&
           !ignores_launches;
}

__attribute__((destructor)) static void warn(void)
{
    if (saw_launch || !expects_launches() || getpid() != first_process ||
        !dl_iterate_phdr(is_driver, NULL))
        return;
    const char *library = find_library_ahead();
    if (library)
        log_line(LOG_WARN,
                 "no launch came through ktune, so no winner ran: %s comes before libktune.so and "
                 "has the driver's functions too; put it later in LD_PRELOAD, or run without it",
                 library);
}
