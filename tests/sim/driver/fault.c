#include "tests/sim/driver/fault.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

enum {
    HANDLER_FLAGS = SA_SIGINFO | SA_ONSTACK | SA_NODEFER,
    SIGNAL_STACK_SIZE = 128 << 10,
};

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
static struct sigaction previous[NSIG];
/* Guards the swapping of handlers. */
static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local sigjmp_buf *volatile escape;
static _Thread_local volatile int caught;

/* The faulting instruction runs again under the previous handler. Forgetting that handler keeps
 * one that passes the signal back from going round in a circle. */
static void pass_on(int number, const siginfo_t *info)
{
    sigaction(number, &previous[number], NULL);
    previous[number] = (struct sigaction){.sa_handler = SIG_DFL};
    if (info->si_code <= 0)
        raise(number);
}

static void handle(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (escape && info->si_code > 0) {
        caught = number;
        siglongjmp(*escape, 1);
    }
    pass_on(number, info);
}

/* Before all guarded work, because cmocka and others swap handlers as they go. */
static void install_handlers(void)
{
    const struct sigaction ours = {.sa_sigaction = handle, .sa_flags = HANDLER_FLAGS};
    pthread_mutex_lock(&handler_lock);
    for (size_t i = 0; i < sizeof fault_signals / sizeof *fault_signals; i++) {
        struct sigaction found;
        if (sigaction(fault_signals[i], &ours, &found) == 0 && found.sa_sigaction != handle)
            previous[fault_signals[i]] = found;
    }
    pthread_mutex_unlock(&handler_lock);
}

bool sim_fault_start_thread(void *(*function)(void *), void *argument)
{
    sigset_t blocked, saved;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof fault_signals / sizeof *fault_signals; i++)
        sigdelset(&blocked, fault_signals[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &saved);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, function, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

static CUresult error_for(int number)
{
    /* Kernels are built so that a misaligned access runs an illegal instruction. */
    if (number == SIGILL)
        return CUDA_ERROR_MISALIGNED_ADDRESS;
    return number == SIGFPE ? CUDA_ERROR_LAUNCH_FAILED : CUDA_ERROR_ILLEGAL_ADDRESS;
}

static CUresult run_or_escape(CUresult (*function)(void *), void *argument)
{
    sigjmp_buf target;
    escape = &target;
    if (sigsetjmp(target, 0)) {
        escape = NULL;
        return error_for(caught);
    }
    CUresult result = function(argument);
    escape = NULL;
    return result;
}

CUresult sim_fault_guard(CUresult (*function)(void *), void *argument)
{
    /* The fault may be a kernel's stack overflow. */
    char room[SIGNAL_STACK_SIZE];
    stack_t ours = {.ss_sp = room, .ss_size = sizeof room}, saved;
    sigaltstack(&ours, &saved);
    install_handlers();
    CUresult result = run_or_escape(function, argument);
    sigaltstack(&saved, NULL);
    return result;
}
