#include "tests/preload/harness/world.h"

#include "policy/base/text.h"

#include <dlfcn.h>
#include <err.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define SOURCES "tests/preload/kernels"
#define OPEN_DIRECTORIES 16

struct world world;
static char *directory;

/* Takes the value over. */
static void set_variable(const char *name, char *value)
{
    if (!value || setenv(name, value, 1) < 0)
        err(1, "%s", name);
    free(value);
}

static void prepend_path(const char *name, const char *folder)
{
    const char *rest = getenv(name);
    set_variable(name, text_format("%s%s%s%s", world.build, folder, rest ? ":" : "", rest ?: ""));
}

static void clear_settings(void)
{
    for (char **variable = environ; *variable;) {
        if (!text_after(*variable, "KTUNE_")) {
            variable++;
            continue;
        }
        char *name = strndup(*variable, strcspn(*variable, "="));
        if (!name || unsetenv(name) < 0)
            err(1, "unsetenv");
        free(name);
        variable = environ;
    }
}

static char *find_sanitizer(void)
{
    Dl_info library;
    void *function = dlsym(RTLD_DEFAULT, "__asan_init") ?: dlsym(RTLD_DEFAULT, "__tsan_init");
    bool found = function && dladdr(function, &library) && strstr(library.dli_fname, ".so");
    return found ? strdup(library.dli_fname) : NULL;
}

void world_start(bool on_gpu)
{
    world = (struct world){.on_gpu = on_gpu,
                           .build = realpath("/proc/self/exe", NULL),
                           .sources = realpath(SOURCES, NULL),
                           .sanitizer = find_sanitizer()};
    if (!world.build || !world.sources)
        errx(1, "cannot find " SOURCES "; run this from the repository's root");
    for (int level = 0; level < 2; level++)
        *strrchr(world.build, '/') = '\0';
    clear_settings();
    set_variable("BUILD", strdup(world.build));
    set_variable("ROOT", realpath(".", NULL));
    set_variable("SIM", strdup(on_gpu ? "" : "-sim"));
    prepend_path("PATH", "");
    prepend_path("PATH", "/tests/preload");
    if (!on_gpu)
        prepend_path("LD_LIBRARY_PATH", "/sim");
}

/* Beside ASan, gcc's UBSan ignores log_path. It aborts instead, and ASan logs that. */
static void catch_sanitizer_reports(void)
{
    set_variable("ASAN_OPTIONS",
                 text_format("log_path=%s/sanitizer:handle_abort=1:protect_shadow_gap=%d:"
                             "detect_leaks=%d",
                             directory, !world.on_gpu, !world.on_gpu));
    set_variable(
        "UBSAN_OPTIONS",
        text_format("log_path=%s/sanitizer:abort_on_error=1:print_stacktrace=1", directory));
    set_variable("TSAN_OPTIONS", text_format("log_path=%s/sanitizer:atexit_sleep_ms=0", directory));
}

void world_enter(void)
{
    directory = text_format("%s/ktune-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    char *images = text_format("%s/tests/preload/images", world.build);
    if (!directory || !images || !mkdtemp(directory) || chdir(directory) < 0 ||
        symlink(world.sources, "sources") < 0 || symlink(images, "images") < 0)
        err(1, "cannot make a directory for the test");
    free(images);
    set_variable("KTUNE_CACHE_DIR", strdup("cache"));
    world_set_traced(true);
    catch_sanitizer_reports();
    /* The processes that ktune hides from the application become ours, to count and to await. */
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        err(1, "prctl");
}

void world_set_traced(bool traced)
{
    if (traced)
        set_variable("KTUNE_TRACE", strdup(WORLD_TRACE));
    else
        unsetenv("KTUNE_TRACE");
}

void world_list_launches(void)
{
    set_variable("KTUNE_SIM_LAUNCH_LOG", text_path(directory, WORLD_LAUNCHES));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void world_leave(void)
{
    if (chdir("/") < 0 || nftw(directory, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS) < 0)
        warn("cannot remove %s", directory);
    free(directory);
}

char *world_read(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t capacity = 0;
    bool has_text = file && getdelim(&text, &capacity, '\0', file) > 0;
    if (file)
        fclose(file);
    if (has_text)
        return text;
    free(text);
    return strdup("");
}
