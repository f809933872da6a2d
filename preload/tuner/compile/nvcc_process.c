#include "preload/tuner/compile/nvcc_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OUTPUT_BYTES (64 << 10)

int nvcc_process_fork(struct child *child)
{
    int cause = child_fork(child);
    if (cause || child->process)
        return cause;
    /* This also closes the parent's end of the channel here, so that its hanging up shows. */
    process_take_channel();
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, 0);
    signal(SIGCHLD, SIG_DFL);
    return 0;
}

/* In a process group of its own. Gives 0 or an errno value. */
static int start(const struct text_list *command, int output, pid_t *process)
{
    char **words = command->failed ? NULL : calloc(command->count + 1, sizeof *words);
    if (!words)
        return ENOMEM;
    memcpy(words, command->items, command->count * sizeof *words);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int cause = posix_spawn(process, command->items[0], &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(words);
    return cause;
}

/* The output ends once every process of the group has. */
static void read_output(int output, pid_t group, struct text_builder *text)
{
    struct pollfd watches[] = {{.fd = output, .events = POLLIN},
                               {.fd = CHANNEL_DESCRIPTOR, .events = POLLRDHUP}};
    while (TEMP_FAILURE_RETRY(poll(watches, COUNT_OF(watches), -1)) > 0) {
        if (watches[1].revents) {
            kill(-group, SIGKILL);
            watches[1].fd = -1;
            continue;
        }
        char bytes[BUFSIZ];
        ssize_t count = TEMP_FAILURE_RETRY(read(output, bytes, sizeof bytes));
        if (count <= 0)
            return;
        if (text->length < MAX_OUTPUT_BYTES)
            text_append(text, bytes, (size_t)count);
    }
}

bool nvcc_process_run(const struct text_list *command, char **output)
{
    int ends[2] = {-1, -1};
    pid_t process = 0;
    int cause = pipe2(ends, O_CLOEXEC) < 0 ? errno : start(command, ends[1], &process);
    close(ends[1]);
    struct text_builder text = {0};
    int status = -1;
    if (cause) {
        text_append_format(&text, "cannot start nvcc: %s", strerror(cause));
    } else {
        read_output(ends[0], process, &text);
        TEMP_FAILURE_RETRY(waitpid(process, &status, 0));
    }
    close(ends[0]);
    *output = text_finish(&text);
    return status == 0 && *output;
}
