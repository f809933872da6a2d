#include "preload/cli/profile/run_profiled.h"

#include "policy/base/chars.h"
#include "preload/cli/preload_environment.h"
#include "preload/common/options.h"
#include "preload/cuda/driver.h"

#include <stdlib.h>

#define NO_LAUNCH "no kernel launch was seen: "

struct signs {
    bool loaded;
    bool used_driver;
    bool old_driver;
};

static struct signs read_signs(FILE *events)
{
    struct signs signs = {0};
    for (json_object *event; (event = journal_read_record(events)); json_object_put(event)) {
        bool is_driver = strcmp(record_text_or(event, "event", ""), "driver") == 0;
        signs.loaded = true;
        signs.used_driver |= is_driver;
        signs.old_driver |= is_driver && record_text(event, "detail");
    }
    return signs;
}

static const char *likely_cause(const struct profiled_run *run, struct signs signs)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (!signs.loaded)
        return "the library was not loaded, as happens in a program that is static, setuid or "
               "built for another machine";
    if (signs.old_driver)
        return "the driver is too old; ktune needs one for CUDA 12.4 or later";
    if (run->totals.kernels)
        return "the driver refused every launch";
    if (visible && (!*visible || *visible == '-'))
        return "CUDA_VISIBLE_DEVICES hides every GPU";
    if (run->ending.status)
        return "the program failed before its first one; if it found no GPU, see `ktune doctor`";
    if (!signs.used_driver)
        return "the program did not use the CUDA driver. It may have run on the CPU, or left the "
               "work to a container, a server, or a process without LD_PRELOAD. `ktune doctor` "
               "checks for a GPU";
    return "the program loaded the CUDA driver, but it may have found no GPU (see `ktune doctor`), "
           "or only copied memory";
}

static int read_totals(struct profiled_run *run, const struct journal_reader *journal,
                       struct error *error)
{
    struct profile_totals *totals = &run->totals;
    if (totals_read(totals, journal->folder, run->listener, run->argument, error) < 0)
        return -1;
    if (journal_reader_check(journal, error) < 0) {
        if (!tally_launches(&totals->tally))
            return error_set(error, "no launch could be recorded: %s", error_text(error));
        fprintf(stderr, "%s: the profile is partial: %s\n", run->command, error_text(error));
        error_clear(error);
    }
    if (!tally_launches(&totals->tally))
        return error_set(error, NO_LAUNCH "%s", likely_cause(run, read_signs(journal->events)));
    if (run->ending.status)
        fprintf(stderr, "%s: the program ended with status %d, so its profile may be partial\n",
                run->command, run->ending.status);
    return 0;
}

int run_profiled(struct profiled_run *run, char **words, struct error *error)
{
    if (setenv("KTUNE_MODE", "observe", 1) < 0 ||
        setenv(OPTIONS_PROFILE, run->wants_images ? OPTIONS_WITH_IMAGES : "1", 1) < 0)
        return error_set(error, "out of memory");
    if (preload_environment_set(error) < 0 || journal_reader_open(&run->journal, error) < 0)
        return -1;
    run->ending = application_run(run->command, words, NULL, NULL);
    int result = run->ending.started ? read_totals(run, &run->journal, error) : -1;
    if (!run->wants_images)
        journal_reader_close(&run->journal);
    return result;
}

int profiled_run_finish(struct profiled_run *run, int result, struct error *error)
{
    journal_reader_close(&run->journal);
    bool has_been_told = !run->ending.started && run->ending.status;
    if (result < 0 && !has_been_told) {
        fprintf(stderr, "%s: ", run->command);
        chars_print(stderr, error_text(error), strlen(error_text(error)), " ");
        fputc('\n', stderr);
    }
    error_clear(error);
    totals_clear(&run->totals);
    return run->ending.status ? application_mirror(run->ending) : result < 0;
}
