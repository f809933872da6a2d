/* Compiles a source to a cubin as Python's frameworks do: with the toolkit's own NVRTC and
 * nvJitLink, which it finds with dlsym. The file stands for a framework's cache. */
#include "policy/base/file.h"
#include "policy/base/text.h"

#include <cuda.h>
#include <dlfcn.h>
#include <err.h>
#include <nvJitLink.h>
#include <nvrtc.h>
#include <string.h>

#ifndef TOOLKIT
#define TOOLKIT "/usr/local/cuda"
#define ARCHITECTURE "90"
#endif

#define MOST_OPTIONS 16

/* For their caches, the compilers would need private tables of the real driver. */
#define HAS_CACHE (CUDA_VERSION >= 12090)

#define CALL(function, ...) check(((__typeof__(function) *)find(#function))(__VA_ARGS__), #function)

static const char usage[] =
    "usage: compile nvrtc|ptx|lto|mixed CUBIN [OPTION...] SOURCE...\n"
    "  nvrtc  NVRTC makes the cubin\n"
    "  ptx    nvJitLink links each source's PTX, the first from a file\n"
    "  lto    nvJitLink links each source's LTO-IR\n"
    "  mixed  nvJitLink links the first source's PTX and the others' cubins";

static void *nvrtc, *nvjitlink;
static const char *options[MOST_OPTIONS + 2] = {"--no-cache"};
static int option_count = HAS_CACHE;

static void check(unsigned result, const char *function)
{
    if (result)
        errx(1, "%s gave %u", function, result);
}

/* CuPy asks NVRTC's handle, and cuda.bindings first asks the whole process. */
static void *find(const char *name)
{
    dlerror();
    void *function = dlsym(strstr(name, "nvrtc") ? nvrtc : RTLD_DEFAULT, name);
    const char *error = dlerror();
    if (!function || error)
        errx(1, "%s: %s", name, error);
    return function;
}

static void save(const char *path, struct blob contents)
{
    if (file_publish(path, 0600, "", contents.data, contents.size) < 0)
        err(1, "%s", path);
}

static struct blob room(size_t size)
{
    struct blob blob;
    if (blob_fill(&blob, NULL, size) < 0)
        errx(1, "out of memory");
    return blob;
}

static struct blob compile(const char *path, nvJitLinkInputType type, const char *option)
{
    struct blob source;
    nvrtcProgram program;
    size_t size;
    if (file_read(path, &source) < 0)
        err(1, "%s", path);
    options[option_count] =
        type == NVJITLINK_INPUT_CUBIN ? "-arch=sm_" ARCHITECTURE : "-arch=compute_" ARCHITECTURE;
    options[option_count + 1] = option;
    CALL(nvrtcCreateProgram, &program, source.data, "source.cu", 0, NULL, NULL);
    CALL(nvrtcCompileProgram, program, option_count + 2, options);
    blob_clear(&source);
    struct blob code;
    if (type == NVJITLINK_INPUT_CUBIN) {
        CALL(nvrtcGetCUBINSize, program, &size);
        CALL(nvrtcGetCUBIN, program, (code = room(size)).data);
    } else if (type == NVJITLINK_INPUT_PTX) {
        CALL(nvrtcGetPTXSize, program, &size);
        CALL(nvrtcGetPTX, program, (code = room(size)).data);
    } else {
        CALL(nvrtcGetLTOIRSize, program, &size);
        CALL(nvrtcGetLTOIR, program, (code = room(size)).data);
    }
    CALL(nvrtcDestroyProgram, &program);
    return code;
}

static struct blob link_sources(const char *way, char **paths)
{
    bool is_lto = strcmp(way, "lto") == 0;
    nvJitLinkHandle link;
    const char *link_options[] = {"-arch=sm_" ARCHITECTURE, is_lto ? "-lto" : "-O3", "-no-cache"};
    CALL(nvJitLinkCreate, &link, 2 + HAS_CACHE, link_options);
    for (size_t i = 0; paths[i]; i++) {
        nvJitLinkInputType type = is_lto                           ? NVJITLINK_INPUT_LTOIR
                                  : i && strcmp(way, "mixed") == 0 ? NVJITLINK_INPUT_CUBIN
                                                                   : NVJITLINK_INPUT_PTX;
        struct blob code = compile(paths[i], type, is_lto ? "-dlto" : "-rdc=true");
        if (type == NVJITLINK_INPUT_PTX && !i) {
            save("first.ptx", code);
            CALL(nvJitLinkAddFile, link, type, "first.ptx");
        } else {
            CALL(nvJitLinkAddData, link, type, code.data, code.size, paths[i]);
        }
        blob_clear(&code);
    }
    size_t size;
    CALL(nvJitLinkComplete, link);
    CALL(nvJitLinkGetLinkedCubinSize, link, &size);
    struct blob cubin = room(size);
    CALL(nvJitLinkGetLinkedCubin, link, cubin.data);
    CALL(nvJitLinkDestroy, &link);
    return cubin;
}

int main(int argc, char **argv)
{
    if (!(nvrtc = dlopen(TOOLKIT "/lib64/libnvrtc.so", RTLD_NOW)) ||
        !(nvjitlink = dlopen(TOOLKIT "/lib64/libnvJitLink.so", RTLD_NOW | RTLD_GLOBAL)))
        errx(1, "%s", dlerror());
    if (argc < 4)
        errx(2, "%s", usage);
    char **words = argv + 3;
    while (words[1] && !text_ends_with(*words, ".cu") && option_count < MOST_OPTIONS)
        options[option_count++] = *words++;
    struct blob cubin = strcmp(argv[1], "nvrtc") == 0 ? compile(*words, NVJITLINK_INPUT_CUBIN, "-w")
                                                      : link_sources(argv[1], words);
    save(argv[2], cubin);
    blob_clear(&cubin);
    return 0;
}
