#include "preload/library/core/detached_process.h"

#include "policy/base/text.h"
#include "preload/capture/request.h"
#include "preload/common/process.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_BYTES ((size_t)256 << 10)

/* glibc's clone under its other name, which a sanitizer in the host does not take for a fork. */
extern int plain_clone(int (*function)(void *), void *stack, int flags, void *argument,
                       ...) __asm__("__clone");

struct start {
    const struct process_plan *plan;
    pid_t process;
    int cause;
};

/* Runs in the application's memory while the calling thread is stopped. */
__attribute__((no_sanitize("address", "thread"))) static int start_and_exit(void *argument)
{
    struct start *start = argument;
    start->cause = process_start(start->plan, &start->process);
    return 0;
}

/* The process in between copies no page tables, runs no fork handlers and raises no signal. */
static int start_through_child(const struct process_plan *plan, pid_t *process)
{
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return errno;
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    struct start start = {.plan = plan, .cause = ECHILD};
    pid_t child = plain_clone(start_and_exit, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, &start);
    if (child < 0)
        start.cause = errno;
    else
        TEMP_FAILURE_RETRY(waitpid(child, NULL, __WCLONE));
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    munmap(stack, STACK_BYTES);
    *process = start.process;
    return start.cause;
}

static bool is_passed_on(const char *variable)
{
    static const char *const withheld[] = {REQUEST_WITHHELD};
    for (size_t i = 0; i < COUNT_OF(withheld); i++) {
        const char *rest = text_after(variable, withheld[i]);
        if (rest && *rest == '=')
            return false;
    }
    return true;
}

void detached_process_copy_environment(struct text_list *environment)
{
    /* For a library that /etc/ld.so.preload names. */
    text_list_add(environment, strdup("KTUNE_MODE=off"));
    for (char **variable = environ; variable && *variable; variable++)
        if (is_passed_on(*variable))
            text_list_add(environment, strdup(*variable));
}

static int start_with(const char *program, const char *command, const struct text_list *environment,
                      pid_t *process)
{
    char **variables = environment->failed ? NULL : calloc(environment->count + 1, sizeof(char *));
    if (!variables) {
        errno = ENOMEM;
        return -1;
    }
    memcpy(variables, environment->items, environment->count * sizeof *variables);
    struct process_plan plan;
    int cause = process_plan(&plan, program, command, variables, true);
    if (!cause)
        cause = start_through_child(&plan, process);
    int socket = process_finish(&plan, !cause);
    free(variables);
    errno = cause;
    return socket;
}

int detached_process_start(const char *program, const char *command,
                           const struct text_list *environment, pid_t *process)
{
    struct text_list own = {0};
    if (!environment)
        detached_process_copy_environment(&own);
    int socket = start_with(program, command, environment ? environment : &own, process);
    text_list_clear(&own);
    return socket;
}

bool detached_process_is_child(void)
{
    int is_subreaper = 0;
    return getpid() == 1 || (prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper) == 0 && is_subreaper);
}
