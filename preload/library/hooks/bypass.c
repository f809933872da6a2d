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

static bool names_driver(const char *path)
{
    return text_after(basename(path), "libcuda.so") != NULL;
}

static int is_driver(struct dl_phdr_info *object, size_t info_size, void *argument)
{
    (void)info_size;
    (void)argument;
    return names_driver(object->dlpi_name);
}

/* The library in which a lookup with this handle finds a launch function, unless it is this one. */
static const char *find_other_launcher(void *handle)
{
    Dl_info found;
    Dl_info own;
    void *launch = real_dlsym()(handle, "cuLaunchKernel");
    bool is_other = launch && dladdr(launch, &found) && dladdr(&saw_launch, &own) &&
                    found.dli_fbase != own.dli_fbase;
    return is_other ? found.dli_fname : NULL;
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
    /* The program's handle does not come from dlopen, which may belong to a library that has ended.
     */
    const char *ahead = find_other_launcher(_r_debug.r_map);
    const char *behind = find_other_launcher(RTLD_NEXT);
    if (ahead)
        log_line(LOG_WARN,
                 "no launch came through ktune, so no winner ran: %s comes before libktune.so and "
                 "has the driver's functions too; put it later in LD_PRELOAD, or run without it",
                 ahead);
    else if (behind && !names_driver(behind))
        log_line(LOG_WARN,
                 "no launch came through ktune, so no winner ran: %s stands in for the driver, as "
                 "a profiler does, and can take launches past ktune; run without it",
                 behind);
}
