#include "preload/library/scribe.h"

#include "preload/common/channel.h"
#include "preload/common/clock.h"
#include "preload/library/orphan.h"
#include "preload/library/tuner.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe keeps only short writes whole. A limit on file sizes would answer the spool's with a
 * signal. */
static bool can_have_scribe(int trace)
{
    struct stat file;
    struct rlimit limit;
    return fstat(trace, &file) == 0 && S_ISREG(file.st_mode) && !orphan_is_adopted() &&
           getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= SPOOL_FILE_BYTES;
}

/* The socket is new, so it has room. */
static void send_descriptors(int socket, int memory, int trace)
{
    struct message message = {
        .record = json_object_new_object(), .descriptors = {memory, trace}, .descriptor_count = 2};
    channel_send(&(struct channel){.socket = socket}, &message, clock_now_ms());
    json_object_put(message.record);
}

static struct spool *start(const char *program, int memory, int trace)
{
    struct spool *spool = ftruncate(memory, SPOOL_FILE_BYTES) == 0 ? spool_map(memory) : NULL;
    if (!spool)
        return NULL;
    spool->application = getpid();
    pid_t scribe;
    int socket = orphan_start(program, SPOOL_COMMAND, &scribe);
    if (socket >= 0) {
        send_descriptors(socket, memory, trace);
        close(socket);
    }
    return spool;
}

struct spool *scribe_start(int trace)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    char *program = can_have_scribe(trace) ? tuner_find_program() : NULL;
    int memory = program ? memfd_create("ktune-trace", MFD_CLOEXEC) : -1;
    struct spool *spool = memory >= 0 ? start(program, memory, trace) : NULL;
    if (memory >= 0)
        close(memory);
    free(program);
    pthread_setcancelstate(cancel_state, NULL);
    return spool;
}
