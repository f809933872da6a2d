#include "preload/tuner/compile/nvrtc_find.h"

#include "preload/common/paths.h"
#include "preload/cuda/driver.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define OLDEST_MAJOR 12

/* Stands for the driver's version where there is no driver to set a limit. */
#define ANY_MAJOR 20

#define REMEDY                                                                                     \
    "set CUDA_HOME to a toolkit, install NVIDIA's pip packages for NVRTC and the runtime, or "     \
    "give a .cubin as the `source`"

static void add_matches(struct text_list *paths, const char *folder, const char *pattern)
{
    char *whole = folder && *folder ? text_format("%s/%s", folder, pattern) : NULL;
    glob_t found = {0};
    if (whole && glob(whole, GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            text_list_add(paths, strdup(found.gl_pathv[i]));
    globfree(&found);
    free(whole);
}

static void add_from_toolkits(struct text_list *paths, const char *pattern)
{
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CONDA_PREFIX"),
                              "/usr/local/cuda",   "/usr/local/cuda-*", "/opt/cuda"};
    for (size_t i = 0; i < COUNT_OF(toolkits); i++)
        add_matches(paths, toolkits[i], pattern);
}

#define LIBRARY "libnvrtc.so.[0-9][0-9]"
#define IN_PACKAGES "nvidia/*/lib/" LIBRARY

static void list_places(struct text_list *places, int newest_major,
                        const struct text_list *packages)
{
    text_list_add(places, strdup("libnvrtc.so"));
    for (int major = newest_major; major >= OLDEST_MAJOR; major--)
        text_list_add(places, text_format("libnvrtc.so.%d", major));
    add_from_toolkits(places, "{lib64,lib}/" LIBRARY);
    for (size_t i = 0; packages && i < packages->count; i++)
        add_matches(places, packages->items[i], IN_PACKAGES);
    const char *pythons[] = {getenv("VIRTUAL_ENV"), getenv("CONDA_PREFIX"), "/usr/local"};
    for (size_t i = 0; i < COUNT_OF(pythons); i++)
        add_matches(places, pythons[i], "lib/python3*/*-packages/" IN_PACKAGES);
    add_matches(places, getenv("HOME"), ".local/lib/python3*/site-packages/" IN_PACKAGES);
}

static bool try_library(struct nvrtc *nvrtc, const char *place, int newest_major)
{
    void *handle = dlopen(place, RTLD_NOW);
    if (!handle)
        return false;
    bool whole = true;
#define NVRTC_FIND(member, symbol)                                                                 \
    nvrtc->member = (__typeof__(nvrtc->member))dlsym(handle, #symbol);                             \
    whole &= nvrtc->member != NULL;
    NVRTC_FUNCTIONS(NVRTC_FIND)
#undef NVRTC_FIND
    if (whole && nvrtc->version(&nvrtc->major, &nvrtc->minor) == NVRTC_SUCCESS &&
        nvrtc->major <= newest_major)
        return true;
    dlclose(handle);
    return false;
}

/* NVRTC opens this by its bare name, which the loader finds only if it is loaded or in its path. */
static void load_builtins(const char *folder)
{
    struct text_list paths = {0};
    add_matches(&paths, folder, "libnvrtc-builtins.so.[0-9][0-9].[0-9]");
    for (size_t i = 0; i < paths.count; i++)
        dlopen(paths.items[i], RTLD_NOW);
    text_list_clear(&paths);
}

/* The headers that belong to the library come first. Failing those, one toolkit's. */
static void find_headers(struct text_list *headers, const char *folder)
{
    struct text_list marks = {0};
    add_matches(&marks, folder, "{..,../../cuda_runtime}/include/cuda_fp16.h");
    add_from_toolkits(&marks, "include/cuda_fp16.h");
    add_matches(&marks, "/usr", "include/cuda_fp16.h");
    if (marks.count) {
        *strrchr(marks.items[0], '/') = '\0';
        add_matches(headers, marks.items[0],
                    "{.,cccl,../../cuda_nvcc/include,../../cuda_cccl/include}");
    }
    text_list_clear(&marks);
}

static void find_companions(struct nvrtc *nvrtc)
{
    char *path = paths_object((void *)nvrtc->version);
    if (!path)
        return;
    nvrtc->path = strdup(path);
    *strrchr(path, '/') = '\0';
    load_builtins(path);
    find_headers(&nvrtc->headers, path);
    free(path);
}

int nvrtc_open(struct nvrtc *nvrtc, int driver_version, const struct text_list *packages,
               struct error *error)
{
    *nvrtc = (struct nvrtc){0};
    int major = driver_version ? driver_version / 1000 : ANY_MAJOR;
    struct text_list places = {0};
    list_places(&places, major, packages);
    bool found = false;
    for (size_t i = 0; !found && i < places.count; i++)
        found = try_library(nvrtc, places.items[i], major);
    text_list_clear(&places);
    if (found) {
        find_companions(nvrtc);
        return 0;
    }
    if (!driver_version)
        return error_set(error, "no NVRTC was found; " REMEDY);
    return error_set(error, "no NVRTC for CUDA %d was found; " REMEDY, major);
}

/* The driver tells its version without being started, so this process may still fork. */
int nvrtc_open_here(struct nvrtc *nvrtc, struct error *error)
{
    int version = 0;
    /* One that is too old for tuning still tells its version. */
    driver_open(NULL, error);
    if (driver.get_version)
        driver.get_version(&version);
    return nvrtc_open(nvrtc, version, NULL, error);
}

/* Compute capabilities from 10.0 on came with CUDA 12.8. */
bool nvrtc_knows(const struct nvrtc *nvrtc, int64_t cc)
{
    return cc < 100 || nvrtc->major > 12 || nvrtc->minor >= 8;
}

void nvrtc_clear(struct nvrtc *nvrtc)
{
    text_list_clear(&nvrtc->headers);
    free(nvrtc->path);
    nvrtc->path = NULL;
}
