#include "preload/common/file.h"
#include "preload/common/options.h"
#include "preload/common/trust.h"
#include "preload/tuner/compile/survey.h"
#include "preload/tuner/review/diagnosis.h"
#include "preload/tuner/review/inventory.h"
#include "preload/tuner/review/usage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void check_variables(struct diagnosis *diagnosis)
{
    const struct options *options = options_get();
    for (size_t i = 0; i < options->problems.count; i++)
        diagnosis_say(diagnosis, HEALTH_PROBLEM, "settings", "%s", options->problems.items[i]);
    if (!options->problems.count && (options->mode == MODE_OFF || options->mode == MODE_OBSERVE))
        diagnosis_say(diagnosis, HEALTH_WARNING, "settings",
                      "KTUNE_MODE=%s leaves every launch alone", getenv("KTUNE_MODE"));
}

static void check_library(struct diagnosis *diagnosis)
{
    const char *home = options_get()->home;
    char *library = file_find(home, "libktune.so", "../lib/libktune.so", R_OK);
    if (!library)
        diagnosis_say(diagnosis, HEALTH_PROBLEM, "library",
                      "there is no libktune.so in %s or in %s/../lib; install ktune again", home,
                      home);
    else if (strpbrk(library, " :"))
        diagnosis_say(diagnosis, HEALTH_WARNING, "library",
                      "LD_PRELOAD cannot name %s, which has a space or a colon; use `ktune run`",
                      library);
    else
        diagnosis_say(diagnosis, HEALTH_OK, "library", "%s", library);
    diagnosis->has_library = library != NULL;
    free(library);
}

static void check_policy(struct diagnosis *diagnosis)
{
    const struct options *options = options_get();
    if (!options->places.shipped)
        diagnosis_say(diagnosis, HEALTH_WARNING, "shipped policies",
                      "there is no %s/../share/ktune; install ktune again", options->home);
    if (!options->policy) {
        diagnosis_say(diagnosis, HEALTH_WARNING, "policy",
                      "there is none here; run `ktune init -- APP`, or set KTUNE_POLICY");
        return;
    }
    struct error error = {0};
    struct policy *policy = policy_new(options->policy, &options->places, &error);
    if (policy) {
        diagnosis_say(diagnosis, HEALTH_OK, "policy", "%s, with %zu rule%s", options->policy,
                      policy->rule_count, usage_plural(policy->rule_count));
        diagnosis->needs_nvrtc = survey_count_variants(policy) > 0;
    } else {
        diagnosis_say(diagnosis, HEALTH_PROBLEM, "policy", "%s", error_text(&error));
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

static void describe_contents(struct diagnosis *diagnosis, const struct inventory *inventory)
{
    size_t decisions = 0;
    size_t damaged = 0;
    for (size_t i = 0; i < inventory->count; i++) {
        const struct item *item = &inventory->items[i];
        decisions += item->kind == ITEM_DECISION && item->record;
        damaged += item->kind == ITEM_DECISION && !item->record;
    }
    diagnosis_say(diagnosis, HEALTH_OK, "cache", "%s, with %zu decision%s", inventory->root,
                  decisions, usage_plural(decisions));
    if (damaged)
        diagnosis_say(diagnosis, HEALTH_WARNING, "cache",
                      "%zu damaged file%s, or of another version of ktune; see `ktune clear`",
                      damaged, usage_plural(damaged));
    for (size_t i = 0; i < inventory->faults.count; i++)
        diagnosis_say(diagnosis, HEALTH_WARNING, "cache", "%s", inventory->faults.items[i]);
}

static void check_folder(struct diagnosis *diagnosis, const struct inventory *inventory)
{
    struct error error = {0};
    if (trust_check_cache(inventory->root, &error) < 0) {
        diagnosis_say(diagnosis, HEALTH_PROBLEM, "cache", "%s", error_text(&error));
        error_clear(&error);
        return;
    }
    int cause = options_get()->mode == MODE_APPLY ? 0 : try_writing(inventory->root);
    if (cause)
        diagnosis_say(diagnosis, HEALTH_PROBLEM, "cache",
                      "cannot write to %s: %s; choose another KTUNE_CACHE_DIR, or only read it "
                      "with KTUNE_MODE=apply",
                      inventory->root, strerror(cause));
    else
        describe_contents(diagnosis, inventory);
}

static void check_cache(struct diagnosis *diagnosis)
{
    struct inventory inventory;
    struct error error = {0};
    if (inventory_take(&inventory, &error) == 0)
        check_folder(diagnosis, &inventory);
    else
        diagnosis_say(diagnosis, HEALTH_PROBLEM, "cache", "%s", error_text(&error));
    inventory_clear(&inventory);
    error_clear(&error);
}

void diagnosis_of_files(struct diagnosis *diagnosis)
{
    check_variables(diagnosis);
    check_library(diagnosis);
    check_policy(diagnosis);
    check_cache(diagnosis);
}
