#include "preload/tuner/compile/nvrtc_find.h"

#include "preload/common/paths.h"
#include "preload/cuda/driver.h"
#include "preload/tuner/compile/toolkits.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define OLDEST_MAJOR 12

#define REMEDY                                                                                     \
    "set CUDA_HOME to a toolkit, install NVIDIA's pip packages for NVRTC and the runtime, or "     \
    "give a .cubin as the `source`"

#define LIBRARY "libnvrtc.so.[0-9][0-9]"
#define IN_PACKAGES "nvidia/*/lib/" LIBRARY

static void list_places(struct text_list *places, int newest_major,
                        const struct text_list *packages)
{
    text_list_add(places, strdup("libnvrtc.so"));
    for (int major = newest_major; major >= OLDEST_MAJOR; major--)
        text_list_add(places, text_format("libnvrtc.so.%d", major));
    /* The loader stops at the first file of each name. */
    toolkits_find_along(places, "LD_LIBRARY_PATH", LIBRARY);
    toolkits_find(places, "{lib64,lib}/" LIBRARY);
    toolkits_find_along(places, "PATH", "../{lib64,lib}/" LIBRARY);
    for (size_t i = 0; packages && i < packages->count; i++)
        toolkits_find_in(places, packages->items[i], IN_PACKAGES);
    const char *pythons[] = {getenv("VIRTUAL_ENV"), getenv("CONDA_PREFIX"), "/usr/local"};
    for (size_t i = 0; i < COUNT_OF(pythons); i++)
        toolkits_find_in(places, pythons[i], "lib/python3*/*-packages/" IN_PACKAGES);
    toolkits_find_in(places, getenv("HOME"), ".local/lib/python3*/site-packages/" IN_PACKAGES);
}

static bool try_library(struct nvrtc *nvrtc, const char *place, int newest_major, int64_t cc)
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
    bool suits_driver = whole && nvrtc->version(&nvrtc->major, &nvrtc->minor) == NVRTC_SUCCESS &&
                        nvrtc->major <= newest_major;
    if (suits_driver && (!cc || nvrtc_knows(nvrtc, cc)))
        return true;
    nvrtc->lacks_architecture |= suits_driver;
    dlclose(handle);
    return false;
}

/* NVRTC opens this by its bare name, which the loader finds only if it is loaded or in its path. */
static void load_builtins(const char *folder)
{
    struct text_list paths = {0};
    toolkits_find_in(&paths, folder, "libnvrtc-builtins.so.[0-9][0-9].[0-9]");
    for (size_t i = 0; i < paths.count; i++)
        dlopen(paths.items[i], RTLD_NOW);
    text_list_clear(&paths);
}

/* The headers that belong to the library come first. Failing those, one toolkit's. */
static void find_headers(struct text_list *headers, const char *folder)
{
    struct text_list marks = {0};
    toolkits_find_in(&marks, folder, "{..,../../cuda_runtime}/include/cuda_fp16.h");
    toolkits_find(&marks, "include/cuda_fp16.h");
    toolkits_find_in(&marks, "/usr", "include/cuda_fp16.h");
    if (marks.count) {
        *strrchr(marks.items[0], '/') = '\0';
        toolkits_find_in(headers, marks.items[0],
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

int nvrtc_open(struct nvrtc *nvrtc, int driver_version, int64_t cc,
               const struct text_list *packages, struct error *error)
{
    *nvrtc = (struct nvrtc){0};
    int major = toolkits_newest_major(driver_version);
    struct text_list places = {0};
    list_places(&places, major, packages);
    bool found = false;
    for (size_t i = 0; !found && i < places.count; i++)
        found = try_library(nvrtc, places.items[i], major, cc);
    text_list_clear(&places);
    if (found) {
        find_companions(nvrtc);
        return 0;
    }
    if (nvrtc->lacks_architecture)
        return error_set(error,
                         "no NVRTC that was found%s supports sm_%d; set CUDA_HOME to a toolkit "
                         "that does, or install NVIDIA's pip package for such an NVRTC",
                         driver_version ? " for this driver" : "", (int)cc);
    if (!driver_version)
        return error_set(error, "no NVRTC was found; " REMEDY);
    return error_set(error, "no NVRTC for CUDA %d was found; " REMEDY, major);
}

/* The driver tells its version without being started, so this process may still fork. */
int nvrtc_driver_version_here(void)
{
    int version = 0;
    struct error error = {0};
    /* One that is too old for tuning still tells its version. */
    driver_open(NULL, &error);
    error_clear(&error);
    if (driver.get_version)
        driver.get_version(&version);
    return version;
}

int nvrtc_open_here(struct nvrtc *nvrtc, struct error *error)
{
    return nvrtc_open(nvrtc, nvrtc_driver_version_here(), 0, NULL, error);
}

bool nvrtc_knows(const struct nvrtc *nvrtc, int64_t cc)
{
    int count = 0;
    nvrtc->architecture_count(&count);
    int *architectures = count > 0 ? calloc((size_t)count, sizeof *architectures) : NULL;
    bool knows = false;
    if (architectures && nvrtc->architectures(architectures) == NVRTC_SUCCESS)
        for (int i = 0; i < count; i++)
            knows |= architectures[i] == cc;
    free(architectures);
    return knows;
}

void nvrtc_clear(struct nvrtc *nvrtc)
{
    text_list_clear(&nvrtc->headers);
    free(nvrtc->path);
    nvrtc->path = NULL;
}
