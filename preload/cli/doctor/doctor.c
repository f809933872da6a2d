#include "preload/cli/commands.h"

#include "preload/cache/listing.h"
#include "preload/capture/request.h"
#include "preload/cli/auto_policy.h"
#include "preload/cli/check/compile_check.h"
#include "preload/cli/doctor/checks.h"
#include "preload/cli/doctor/child_checks.h"
#include "preload/cli/flags.h"
#include "preload/cli/format.h"
#include "preload/common/options.h"
#include "preload/common/paths.h"
#include "preload/common/process.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void checks_print(struct checks *checks, enum health health, const char *topic, const char *format,
                  ...)
{
    static const char *const words[HEALTH_COUNT] = {"ok", "skipped", "warning", "PROBLEM"};
    checks->counts[health]++;
    printf("%-8s %s: ", words[health], topic);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

static void check_variables(struct checks *checks)
{
    const struct options *options = options_get();
    for (size_t i = 0; i < options->problems.count; i++)
        checks_print(checks, HEALTH_PROBLEM, "settings", "%s", options->problems.items[i]);
    if (!options->problems.count && (options->mode == MODE_OFF || options->mode == MODE_OBSERVE))
        checks_print(checks, HEALTH_WARNING, "settings", "KTUNE_MODE=%s leaves every launch alone",
                     getenv("KTUNE_MODE"));
}

static void check_library(struct checks *checks)
{
    const char *home = options_get()->home;
    char *library = paths_library();
    if (!library)
        checks_print(checks, HEALTH_PROBLEM, "library",
                     "there is no libktune.so in %s or in %s/../lib; install ktune again", home,
                     home);
    else if (!paths_is_preloadable(library))
        checks_print(
            checks, HEALTH_WARNING, "library",
            "LD_PRELOAD cannot name %s, which has a space, a colon or a $; use `ktune run`",
            library);
    else
        checks_print(checks, HEALTH_OK, "library", "%s", library);
    checks->has_library = library != NULL;
    free(library);
}

static void check_fallback(struct checks *checks)
{
    struct error error = {0};
    char *list = auto_policy_find();
    struct policy *policy = list ? policy_new(list, &options_get()->places, &error) : NULL;
    if (policy)
        checks_print(checks, HEALTH_OK, "policy",
                     "there is none here, so `ktune run` uses `" AUTO_POLICY
                     "`; a plain LD_PRELOAD needs KTUNE_POLICY=" AUTO_POLICY);
    else if (list)
        checks_print(checks, HEALTH_PROBLEM, "policy", "%s; install ktune again",
                     error_text(&error));
    else
        checks_print(checks, HEALTH_WARNING, "policy",
                     "there is none here, and the installation lacks `" AUTO_POLICY
                     "`; install ktune again, run `ktune init -- APP`, or set KTUNE_POLICY");
    policy_free(policy);
    error_clear(&error);
    free(list);
}

static void check_policy(struct checks *checks)
{
    const struct options *options = options_get();
    if (!options->places.shipped)
        checks_print(checks, HEALTH_WARNING, "shipped policies",
                     "there is no %s/../share/ktune; install ktune again", options->home);
    if (!options->policy) {
        check_fallback(checks);
        return;
    }
    struct error error = {0};
    struct policy *policy = policy_new(options->policy, &options->places, &error);
    if (policy) {
        checks_print(checks, HEALTH_OK, "policy", "%s, with %s", options->policy,
                     format_count(policy->rule_count, "rule").text);
        checks->needs_nvrtc =
            compile_check_count_variants(policy) > 0 || compile_check_has_recompiling(policy);
    } else {
        checks_print(checks, HEALTH_PROBLEM, "policy", "%s", error_text(&error));
    }
    policy_free(policy);
    error_clear(&error);
}

/* Writes a file in the folder or, where that is yet to be made, in its nearest parent. Gives 0 or
 * an errno value. */
static int try_writing(const char *folder)
{
    char *place = strdup(folder);
    while (place && access(place, F_OK) < 0 && errno == ENOENT && strrchr(place, '/'))
        *strrchr(place, '/') = '\0';
    char *path = place ? text_format("%s/.ktune-doctor-XXXXXX", place) : NULL;
    int descriptor = path ? mkstemp(path) : -1;
    int cause = descriptor >= 0 && write(descriptor, "\n", 1) == 1 ? 0 : errno;
    if (descriptor >= 0) {
        unlink(path);
        close(descriptor);
    }
    free(path);
    free(place);
    return cause;
}

static void describe_contents(struct checks *checks, const struct cache_listing *listing)
{
    size_t decisions = 0;
    size_t damaged = 0;
    for (size_t i = 0; i < listing->count; i++) {
        const struct cache_file *file = &listing->files[i];
        decisions += file->kind == CACHE_FILE_DECISION && file->entry.rule;
        damaged += file->kind == CACHE_FILE_DECISION && !file->entry.rule;
    }
    uint64_t size = cache_size(listing->root);
    uint64_t bound = options_get()->max_cache;
    checks_print(checks, HEALTH_OK, "cache", "%s, with %s, in %llu of %llu MiB", listing->root,
                 format_count(decisions, "decision").text, REQUEST_MIB(size), REQUEST_MIB(bound));
    if (size >= bound)
        checks_print(checks, HEALTH_WARNING, "cache",
                     "it has reached KTUNE_MAX_CACHE, so nothing more is captured; raise that, or "
                     "see `ktune clear --older-than`");
    if (damaged)
        checks_print(checks, HEALTH_WARNING, "cache",
                     "%s, or of another version of ktune; see `ktune clear`",
                     format_count(damaged, "damaged file").text);
    for (size_t i = 0; i < listing->faults.count; i++)
        checks_print(checks, HEALTH_WARNING, "cache", "%s", listing->faults.items[i]);
}

static void check_folder(struct checks *checks, const struct cache_listing *listing)
{
    struct error error = {0};
    if (cache_check_permissions(listing->root, &error) < 0) {
        checks_print(checks, HEALTH_PROBLEM, "cache", "%s", error_text(&error));
        error_clear(&error);
        return;
    }
    int cause = options_get()->mode == MODE_APPLY ? 0 : try_writing(listing->root);
    if (cause)
        checks_print(checks, HEALTH_PROBLEM, "cache",
                     "cannot write to %s: %s; choose another KTUNE_CACHE_DIR, or only read it "
                     "with KTUNE_MODE=apply",
                     listing->root, strerror(cause));
    else
        describe_contents(checks, listing);
}

static void check_cache(struct checks *checks)
{
    struct cache_listing listing;
    struct error error = {0};
    if (cache_listing_read(&listing, &error) == 0)
        check_folder(checks, &listing);
    else
        checks_print(checks, HEALTH_PROBLEM, "cache", "%s", error_text(&error));
    cache_listing_clear(&listing);
    error_clear(&error);
}

/* The variables, the library, the policy and the cache. */
static void checks_of_files(struct checks *checks)
{
    check_variables(checks);
    check_library(checks);
    check_policy(checks);
    check_cache(checks);
}

#define DEFAULT_SECONDS 60
#define MOST_SECONDS 86400

static const char help[] =
    "usage: ktune doctor [OPTION...]\n"
    "\n"
    "Checks the library, the policy, the cache, the driver, the GPUs and NVRTC, tunes a tiny\n"
    "kernel in the sandbox, and says what to do about whatever does not work.\n"
    "Exits with 0 if there are at most warnings, with 1 for a problem, and with 2 for wrong "
    "usage.\n";

static int diagnose(struct checks *checks)
{
    checks_of_files(checks);
    checks_of_machine(checks);
    size_t problems = checks->counts[HEALTH_PROBLEM];
    size_t warnings = checks->counts[HEALTH_WARNING];
    printf("%s, %s\n", format_count(problems, "problem").text,
           format_count(warnings, "warning").text);
    return problems > 0;
}

int command_doctor(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], SELF_TEST_WORD) == 0) {
        if (process_take_channel())
            self_test_launch((unsigned)strtoul(argv[2], NULL, 10));
        return 2;
    }
    const char *seconds = NULL;
    const struct flag flags[] = {
        {"timeout", 0, "SECONDS", "the time for each check with the driver or NVRTC (60)",
         &seconds},
        {0},
    };
    const struct usage usage = {"ktune doctor", help, flags};
    int status = flags_read_with_operands(&usage, argc, argv, 0);
    if (status != FLAGS_GO_ON)
        return status;
    struct checks checks = {.seconds = DEFAULT_SECONDS};
    if (!flags_read_number(&usage, flags, MOST_SECONDS, &checks.seconds))
        return 2;
    return flags_finish(&usage, diagnose(&checks));
}
