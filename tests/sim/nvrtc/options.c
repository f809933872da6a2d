#include "tests/sim/nvrtc/options.h"

#include "tests/sim/nvrtc/release.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *letter, *host;
} passed_on[] = {
    {"--include-path", "-I", "-I"},
    {"--define-macro", "-D", "-D"},
    {"--undefine-macro", "-U", "-U"},
    {"--pre-include", "-include", "-include"},
};

/* Each may be written with one dash or two. */
static const char *const ignored_switches[] = {
    "use_fast_math",
    "extra-device-vectorization",
    "generate-line-info",
    "lineinfo",
    "device-debug",
    "G",
    "restrict",
    "device-as-default-execution-space",
    "default-device",
    "disable-warnings",
    "w",
    "device-c",
    "dc",
    "device-w",
    "dw",
    "device-int128",
    "minimal",
    "no-source-include",
    "extensible-whole-program",
    "ewp",
    "no-cache",
    "pch",
};
static const char *const ignored_with_values[] = {
    "std",
    "maxrregcount",
    "fmad",
    "ftz",
    "prec-div",
    "prec-sqrt",
    "ptxas-options",
    "Xptxas",
    "Xnvvm",
    "relocatable-device-code",
    "rdc",
    "dopt",
    "diag-suppress",
    "diag-warn",
    "diag-error",
    "split-compile",
    "Ofast-compile",
    "Ofc",
    "builtin-move-forward",
    "builtin-initializer-list",
    "brief-diagnostics",
    "frandom-seed",
    "pch-dir",
};

/* What follows "name=", or NULL. */
static const char *value_after(const char *option, const char *name)
{
    size_t length = strlen(name);
    return strncmp(option, name, length) == 0 && option[length] == '=' ? option + length + 1 : NULL;
}

static bool is_ignored(const char *name)
{
    for (size_t i = 0; i < sizeof ignored_switches / sizeof *ignored_switches; i++)
        if (strcmp(name, ignored_switches[i]) == 0)
            return true;
    for (size_t i = 0; i < sizeof ignored_with_values / sizeof *ignored_with_values; i++)
        if (value_after(name, ignored_with_values[i]))
            return true;
    return false;
}

static bool pass_on(struct host_options *host, const char *option)
{
    for (size_t i = 0; i < sizeof passed_on / sizeof *passed_on; i++) {
        const char *value = value_after(option, passed_on[i].name);
        size_t length = strlen(passed_on[i].letter);
        if (!value && strncmp(option, passed_on[i].letter, length) == 0)
            value = option + length + strspn(option + length, "= ");
        if (value && *value) {
            host->words[host->count++] = passed_on[i].host;
            host->words[host->count++] = value;
            return true;
        }
    }
    return false;
}

static bool choose_architecture(struct host_options *host, const char *name)
{
    host->wants_cubin = strncmp(name, "sm_", 3) == 0;
    if (!host->wants_cubin && strncmp(name, "compute_", 8) != 0)
        return false;
    long number = strtol(strchr(name, '_') + 1, NULL, 10);
    for (int i = 0; i < release_architecture_count; i++)
        if (release_architectures[i] == number)
            return true;
    return false;
}

bool options_translate(struct host_options *host, const char *const *options, int count, FILE *log)
{
    for (int i = 0; i < count; i++) {
        const char *option = options[i], *name = option + strspn(option, "-");
        const char *architecture = value_after(name, "arch");
        if (!architecture)
            architecture = value_after(name, "gpu-architecture");
        if (architecture && !choose_architecture(host, architecture)) {
            fputs("nvrtc: error: invalid value for --gpu-architecture (-arch)\n", log);
            return false;
        }
        if (!architecture && !pass_on(host, option) && !(name > option && is_ignored(name))) {
            fprintf(log, "nvrtc: error: unrecognized option %s found\n", option);
            return false;
        }
    }
    return true;
}
