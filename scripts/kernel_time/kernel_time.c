/* Sums a process's kernel times with CUPTI, and shares no code with ktune. The driver loads it when
 * CUDA_INJECTION64_PATH names it, a variable that ktune withholds from the tuner.
 *   KERNEL_TIME_FOLDER   At exit, PID.json is written there.
 *   KERNEL_TIME_CUPTI    The path of libcupti.
 *   KERNEL_TIME_SERIAL   If set, kernels run one at a time and CUPTI adds no code to them. */
#include <cupti.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <uthash.h>

#define BUFFER_SIZE (1 << 20)

#define CUPTI_FUNCTIONS(X)                                                                         \
    X(cuptiActivityEnable)                                                                         \
    X(cuptiActivityFlushAll)                                                                       \
    X(cuptiActivityGetNextRecord)                                                                  \
    X(cuptiActivityGetNumDroppedRecords)                                                           \
    X(cuptiActivityRegisterCallbacks)                                                              \
    X(cuptiEnableCallback)                                                                         \
    X(cuptiSubscribe)

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define DECLARE(name) __typeof__(name) *name;
static struct {
    CUPTI_FUNCTIONS(DECLARE)
} cupti;

struct kernel_total {
    char *symbol;
    uint64_t launches;
    uint64_t nanoseconds;
    UT_hash_handle hh;
};

static pid_t owner;

/* CUPTI hands over buffers on a thread of its own. The lock guards the totals and the count. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kernel_total *totals;
static uint64_t lost_count;

static bool succeeded(CUptiResult result, const char *action)
{
    if (result != CUPTI_SUCCESS)
        fprintf(stderr, "kernel_time: cannot %s: CUPTI error %d\n", action, (int)result);
    return result == CUPTI_SUCCESS;
}

static struct kernel_total *total_of(const char *symbol)
{
    struct kernel_total *total;
    HASH_FIND_STR(totals, symbol, total);
    if (total)
        return total;
    total = calloc(1, sizeof *total);
    if (!total || !(total->symbol = strdup(symbol))) {
        free(total);
        return NULL;
    }
    HASH_ADD_KEYPTR(hh, totals, total->symbol, strlen(total->symbol), total);
    return total;
}

/* Later versions of this record only add to its end. A kernel that had not ended has no times. */
static void add_kernel(const CUpti_ActivityKernel9 *kernel)
{
    bool is_timed = kernel->start && kernel->end >= kernel->start;
    struct kernel_total *total = is_timed ? total_of(kernel->name ? kernel->name : "") : NULL;
    if (!total) {
        lost_count++;
        return;
    }
    total->launches++;
    total->nanoseconds += kernel->end - kernel->start;
}

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(BUFFER_SIZE);
    *size = *buffer ? BUFFER_SIZE : 0;
    *most_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    (void)size;
    size_t dropped = 0;
    cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    pthread_mutex_lock(&lock);
    lost_count += dropped;
    CUpti_Activity *record = NULL;
    while (used && cupti.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ||
            record->kind == CUPTI_ACTIVITY_KIND_KERNEL)
            add_kernel((const CUpti_ActivityKernel9 *)record);
    pthread_mutex_unlock(&lock);
    free(buffer);
}

/* The records go with their context. */
static void CUPTIAPI flush_before_reset(void *unused, CUpti_CallbackDomain domain,
                                        CUpti_CallbackId call, const void *data)
{
    (void)unused;
    (void)domain;
    (void)call;
    if (((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER)
        succeeded(cupti.cuptiActivityFlushAll(0), "flush before a reset");
}

/* No character of a PTX name needs an escape in JSON. */
static void print_totals(FILE *file)
{
    uint64_t sum = 0;
    pthread_mutex_lock(&lock);
    fputs("{\"kernels\": {", file);
    for (const struct kernel_total *total = totals; total; total = total->hh.next) {
        fprintf(file, "%s\n\"%s\": {\"launches\": %" PRIu64 ", \"ns\": %" PRIu64 "}",
                total == totals ? "" : ",", total->symbol, total->launches, total->nanoseconds);
        sum += total->nanoseconds;
    }
    fprintf(file, "},\n\"ns\": %" PRIu64 ", \"lost\": %" PRIu64 "}\n", sum, lost_count);
    pthread_mutex_unlock(&lock);
}

/* A forked child inherits this handler, but not CUPTI's thread. */
static void write_totals(void)
{
    const char *folder = getenv("KERNEL_TIME_FOLDER");
    char *path;
    if (getpid() != owner ||
        !succeeded(cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "flush") ||
        asprintf(&path, "%s/%d.json", folder ? folder : ".", (int)owner) < 0)
        return;
    FILE *file = fopen(path, "we");
    if (file)
        print_totals(file);
    if (!file || fclose(file) != 0)
        perror(path);
    free(path);
}

static bool load_cupti(void)
{
    const char *path = getenv("KERNEL_TIME_CUPTI");
    void *library = dlopen(path ? path : "libcupti.so", RTLD_NOW);
    bool is_whole = library != NULL;
#define LOAD(name) is_whole = is_whole && (cupti.name = dlsym(library, #name));
    CUPTI_FUNCTIONS(LOAD)
    if (!is_whole)
        fprintf(stderr, "kernel_time: %s\n", dlerror());
    return is_whole;
}

static bool watch_resets(void)
{
    CUpti_SubscriberHandle subscriber;
    return succeeded(cupti.cuptiSubscribe(&subscriber, flush_before_reset, NULL), "subscribe") &&
           succeeded(cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                                               CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020),
                     "watch for resets");
}

static void start(void)
{
    CUpti_ActivityKind kind = getenv("KERNEL_TIME_SERIAL") ? CUPTI_ACTIVITY_KIND_KERNEL
                                                           : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    owner = getpid();
    /* Registered last, the handler runs ahead of those of CUPTI and of the runtime. */
    if (load_cupti() && watch_resets() &&
        succeeded(cupti.cuptiActivityRegisterCallbacks(give_buffer, take_buffer), "give buffers") &&
        succeeded(cupti.cuptiActivityEnable(kind), "record kernels"))
        atexit(write_totals);
}

/* The driver calls this from cuInit. After a failure the program runs on, and no file appears. */
__attribute__((visibility("default"))) int InitializeInjection(void);
int InitializeInjection(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return 1;
}
