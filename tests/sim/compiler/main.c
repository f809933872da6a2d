/* compile-kernels [--cache] SOURCE OUTPUT [g++ options]: builds device code for the simulated
 * driver.
 *
 * C++ cannot list a file's functions, so g++ runs twice. A quick survey shows which kernels there
 * are; the real build adds a table that describes them.
 *
 * --cache reuses the build of an equal source. The options may then steer only the preprocessor. */
#include "tests/sim/beside.h"
#include "tests/sim/compiler/cache.h"
#include "tests/sim/compiler/table.h"
#include "tests/sim/spawn.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define TEXT_OF(value) #value
#define TEXT(macro) TEXT_OF(macro)
#define COUNT(array) (sizeof(array) / sizeof *(array))

static const char *const common_options[] = {
    "g++",
    "-xc++",
    "-std=c++17",
    "-w",
    "-pipe",
    "-fPIC",
    "-fvisibility=hidden",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-fno-extern-tls-init",
    "-fno-asynchronous-unwind-tables",
    "-fno-stack-protector",
    "-fcf-protection=none",
    "-mtls-dialect=gnu",
    "-U_FORTIFY_SOURCE",
    "-fno-builtin-printf",
    "-fdiagnostics-plain-output",
};

static const char *const survey_options[] = {
    "-c",
    "-ffunction-sections",
    ("-DSIM_SURVEY=" TEXT(TABLE_KERNEL_ALIGNMENT)),
};

/* Without file names, and with the launch bounds, which only the survey sees. */
static const char *const preprocess_options[] = {
    "-E",
    "-P",
    ("-DSIM_SURVEY=" TEXT(TABLE_KERNEL_ALIGNMENT)),
};

static const char *const build_options[] = {
    /* Results must not depend on how two builds of one expression were optimised. */
    "-O1",
    "-ffp-contract=off",
    "-fno-math-errno",
    /* What is undefined on the host and everyday practice on a GPU. */
    "-fno-strict-aliasing",
    "-fwrapv",
    "-fno-finite-loops",
    "-fno-delete-null-pointer-checks",
    /* The host may read and write any variable. */
    "-fno-toplevel-reorder",
    "-fno-ipa-reference-addressable",
    /* A misaligned access faults on a GPU. This needs no run-time library. */
    "-fsanitize=alignment",
    "-fsanitize-undefined-trap-on-error",
    "-shared",
    "-nostdlib",
    ("-Wl,-Bsymbolic,--build-id=none,-z,defs,-e," TABLE_SYMBOL),
    "-Wl,--ignore-unresolved-symbol=sim_self,--ignore-unresolved-symbol=sim_yield",
    "-lm",
    "-lc",
    "-lgcc",
};

struct job {
    const char *source, *output;
    char **options;
    size_t option_count;
    char shim[PATH_MAX], survey[PATH_MAX], table[PATH_MAX];
};

static const char **append(const char **end, const void *words, size_t count)
{
    memcpy(end, words, count * sizeof *end);
    return end + count;
}

static bool run_compiler(const struct job *job, const char *input, const char *output,
                         const char *const *pass_options, size_t pass_count)
{
    /* The shim's folder comes first, so that its headers hide the toolkit's. */
    const char *files[] = {"-I",        job->shim, "-include", "sim_device.h", "-include",
                           job->source, input,     "-o",       output};
    size_t count = COUNT(common_options) + COUNT(files) + pass_count + job->option_count;
    const char **command = calloc(count + 1, sizeof *command);
    if (!command)
        return false;
    const char **end = append(command, common_options, COUNT(common_options));
    end = append(end, files, COUNT(files));
    end = append(end, pass_options, pass_count);
    append(end, job->options, job->option_count);
    bool succeeded = sim_spawn(command, NULL);
    free(command);
    return succeeded;
}

static bool write_table(const struct job *job)
{
    struct elf_file survey;
    if (!elf_read(&survey, job->survey))
        return false;
    FILE *out = elf_is_valid(&survey) ? fopen(job->table, "we") : NULL;
    bool written =
        out && fputs("#line 1 \"kernel table\"\n", out) >= 0 && table_write(out, &survey);
    if (out && fclose(out) != 0)
        written = false;
    free(survey.bytes);
    return written;
}

static bool build(const struct job *job)
{
    return run_compiler(job, "/dev/null", job->survey, survey_options, COUNT(survey_options)) &&
           write_table(job) &&
           run_compiler(job, job->table, job->output, build_options, COUNT(build_options));
}

static bool build_or_reuse(const struct job *job)
{
    char entry[PATH_MAX];
    if (!run_compiler(job, "/dev/null", job->survey, preprocess_options,
                      COUNT(preprocess_options)) ||
        !cache_name_entry(entry, job->survey))
        return false;
    if (cache_copy(entry, job->output))
        return true;
    if (!build(job))
        return false;
    cache_copy(job->output, entry);
    return true;
}

int main(int argc, char **argv)
{
    bool caches = argc > 1 && strcmp(argv[1], "--cache") == 0;
    /* The real NVRTC works in its caller's process, and so ends with it. */
    if (caches)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    argc -= caches;
    argv += caches;
    if (argc < 3) {
        fputs("usage: compile-kernels [--cache] SOURCE OUTPUT [g++ options]\n", stderr);
        return 2;
    }
    struct job job = {.source = argv[1],
                      .output = argv[2],
                      .options = argv + 3,
                      .option_count = (size_t)argc - 3};
    sim_beside(job.shim, "include");
    snprintf(job.survey, sizeof job.survey, "%s.survey", job.output);
    snprintf(job.table, sizeof job.table, "%s.table", job.output);
    bool built = caches ? build_or_reuse(&job) : build(&job);
    unlink(job.survey);
    unlink(job.table);
    /* It may be killed at any moment then, and a leak check that is cut short logs an error. */
    if (caches)
        _exit(built ? 0 : 1);
    return built ? 0 : 1;
}
