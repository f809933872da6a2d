#include "tests/stress/app/usage.h"

#include "tests/stress/app/lane.h"
#include "tests/stress/probe/probe.h"

#include <glob.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Tables grow in steps, and so does the heap. The least leak, of one block in each of 10,000
 * rounds, is more than either of these. */
#define HEAP_SLACK (32L << 10)
#define MAPPED_SLACK (256L << 10)

static long count_descriptors(bool sockets)
{
    glob_t found;
    if (glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &found) != 0)
        errx(1, "cannot list the descriptors");
    long count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        count += stat(found.gl_pathv[i], &status) == 0 && S_ISSOCK(status.st_mode) == sockets;
    }
    globfree(&found);
    return count;
}

static long mapped_bytes(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file || !fgets(line, sizeof line, file))
        err(1, "/proc/self/statm");
    fclose(file);
    return strtol(line, NULL, 10) * getpagesize();
}

struct usage usage_now(void)
{
    size_t available, total;
    CHECK(cuMemGetInfo(&available, &total));
    struct mallinfo2 heap = mallinfo2();
    return (struct usage){.heap_bytes = (long)(heap.uordblks + heap.hblkhd),
                          .mapped_bytes = mapped_bytes(),
                          .descriptors = count_descriptors(false),
                          .sockets = count_descriptors(true),
                          .device_bytes = (long)(total - available),
                          .driver_objects = probe_objects()};
}

static void expect_at_most(const char *what, long growth, long slack)
{
    if (growth > slack)
        errx(1, "%ld more %s are in use", growth, what);
}

void usage_expect_no_leak(struct usage before)
{
    struct usage now = usage_now();
    bool keeps_trace = *(getenv("KTUNE_TRACE") ?: "");
    expect_at_most("descriptors", now.descriptors - before.descriptors, keeps_trace);
    /* One leads to the tuner that waits for the next key. */
    expect_at_most("sockets", now.sockets - before.sockets, 1);
    expect_at_most("bytes of device memory", now.device_bytes - before.device_bytes, 0);
    expect_at_most("objects of the driver", now.driver_objects - before.driver_objects, 0);
}

void usage_expect_flat(struct usage before)
{
    usage_expect_no_leak(before);
    struct usage now = usage_now();
    expect_at_most("bytes of the heap", now.heap_bytes - before.heap_bytes, HEAP_SLACK);
    expect_at_most("mapped bytes", now.mapped_bytes - before.mapped_bytes, MAPPED_SLACK);
}
