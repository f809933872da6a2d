#include "preload/cli/doctor/driver_info.h"

#include "policy/base/clock.h"
#include "preload/common/channel.h"
#include "preload/cuda/driver.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define OLDEST_DRIVER 12040

/* A process that hangs inside the driver may not even die. */
#define FAREWELL_MS 2000

void check_answer(child_check *body, const void *argument)
{
    json_object *answer = json_object_new_object();
    struct error error = {0};
    if (body(argument, answer, &error) < 0)
        record_put_text(answer, "failure", error_text(&error));
    channel_send_record(&(struct channel){.socket = CHANNEL_DESCRIPTOR}, answer, CLOCK_NEVER);
    _exit(0);
}

static void end_child(pid_t child)
{
    kill(child, SIGKILL);
    double started = clock_now_ms();
    while (waitpid(child, NULL, WNOHANG) == 0 && clock_now_ms() < started + FAREWELL_MS)
        clock_back_off(started);
}

static int await_child(pid_t child, int socket, unsigned seconds, struct message *answer,
                       struct error *error)
{
    enum channel_result result = channel_receive(&(struct channel){.socket = socket}, answer,
                                                 clock_now_ms() + 1000.0 * seconds);
    end_child(child);
    if (result == CHANNEL_TIMEOUT)
        return error_set(error,
                         "there was no answer within %u s; see whether the GPU is busy or "
                         "stuck, or raise --timeout",
                         seconds);
    return result == CHANNEL_OK ? 0 : error_set(error, "the process ended without an answer");
}

static int ask_child(child_check *body, const void *argument, unsigned seconds,
                     struct message *answer, struct error *error)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_set(error, "cannot make a socket: %s", strerror(errno));
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(sockets[1], CHANNEL_DESCRIPTOR);
        fcntl(CHANNEL_DESCRIPTOR, F_SETFD, 0);
        check_answer(body, argument);
    }
    int result = child < 0 ? error_set(error, "cannot start a process: %s", strerror(errno)) : 0;
    close(sockets[1]);
    if (result == 0)
        result = await_child(child, sockets[0], seconds, answer, error);
    close(sockets[0]);
    return result;
}

json_object *check_in_child(child_check *body, const void *argument, unsigned seconds)
{
    struct message answer = MESSAGE_EMPTY;
    struct error error = {0};
    if (ask_child(body, argument, seconds, &answer, &error) < 0) {
        answer.record = json_object_new_object();
        record_put_text(answer.record, "failure", error_text(&error));
    }
    json_object *record = json_object_get(answer.record);
    message_clear(&answer);
    error_clear(&error);
    return record;
}

int probe_load_driver(struct error *error)
{
    void *handle = dlopen(DRIVER_SONAME, RTLD_NOW);
    if (!handle)
        return error_set(error, "%s; install NVIDIA's driver, or give this container a GPU",
                         dlerror());
    driver_fill(&driver, handle, dlsym);
    int version = 0;
    if (driver.get_version && driver.get_version(&version) == CUDA_SUCCESS &&
        version < OLDEST_DRIVER)
        return error_set(error, "it is for CUDA %d.%d; install one for CUDA 12.4 or later",
                         version / 1000, version % 1000 / 10);
    if (driver.missing)
        return error_set(error, "it lacks %s; install one for CUDA 12.4 or later", driver.missing);
    return 0;
}

static json_object *describe_gpu(int ordinal)
{
    CUdevice device = 0;
    char name[256] = "";
    if (driver.device_get(&device, ordinal) == CUDA_SUCCESS)
        driver.device_get_name(name, sizeof name - 1, device);
    int major = driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int minor = driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    json_object *gpu = json_object_new_object();
    record_put_text(gpu, "name", name);
    record_put_integer(gpu, "cc", 10 * major + minor);
    record_put_integer(gpu, "sms",
                       driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
    record_put_flag(gpu, "mps", driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_MPS_ENABLED));
    record_put_integer(gpu, "compute_mode",
                       driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE));
    return gpu;
}

int driver_info(const void *argument, json_object *answer, struct error *error)
{
    (void)argument;
    if (probe_load_driver(error) < 0)
        return -1;
    int version = 0;
    driver.get_version(&version);
    record_put_integer(answer, "version", version);
    Dl_info object;
    if (dladdr((void *)driver.get_version, &object))
        record_put_text(answer, "path", object.dli_fname);
    int count = 0;
    if (driver_check(driver.init(0), "start the driver", error) < 0 ||
        driver_check(driver.device_get_count(&count), "count the GPUs", error) < 0)
        return -1;
    json_object *gpus = json_object_new_array();
    for (int ordinal = 0; ordinal < count; ordinal++)
        record_append(gpus, describe_gpu(ordinal));
    record_put(answer, "gpus", gpus);
    return 0;
}
