#include "preload/tuner/launcher/observation.h"

#include "preload/common/options.h"
#include "preload/tuner/launcher/environment.h"
#include "preload/tuner/launcher/notebook.h"

#define NO_LAUNCH "no kernel launch was seen: "

struct signs {
    bool loaded;
    bool used_driver;
    bool old_driver;
};

static struct signs read_signs(FILE *events)
{
    struct signs signs = {0};
    for (json_object *event; (event = notebook_next(events)); json_object_put(event)) {
        bool is_driver = strcmp(record_text_or(event, "event", ""), "driver") == 0;
        signs.loaded = true;
        signs.used_driver |= is_driver;
        signs.old_driver |= is_driver && record_text(event, "detail");
    }
    return signs;
}

static const char *likely_cause(const struct observation *observation, struct signs signs)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (!signs.loaded)
        return "the library was not loaded, as happens in a program that is static, setuid or "
               "built for another machine";
    if (signs.old_driver)
        return "the driver is too old; ktune needs one for CUDA 12.4 or later";
    if (observation->census.kernels)
        return "the driver refused every launch";
    if (visible && (!*visible || *visible == '-'))
        return "CUDA_VISIBLE_DEVICES hides every GPU";
    if (observation->ending.status)
        return "the program failed before its first one; if it found no GPU, see `ktune doctor`";
    if (!signs.used_driver)
        return "the program did not use the CUDA driver. It may have run on the CPU, or left the "
               "work to a container, a server, or a process without LD_PRELOAD. `ktune doctor` "
               "checks for a GPU";
    return "the program loaded the CUDA driver, but it may have found no GPU (see `ktune doctor`), "
           "only copied memory, or run only graphs that were built node by node";
}

static int take_census(struct observation *observation, const struct notebook *notebook,
                       struct error *error)
{
    struct census *census = &observation->census;
    if (census_read(census, notebook->folder, observation->listener, observation->argument, error) <
        0)
        return -1;
    if (!tally_launches(&census->tally))
        return error_set(error, NO_LAUNCH "%s",
                         likely_cause(observation, read_signs(notebook->events)));
    if (observation->ending.status)
        fprintf(stderr, "%s: the program ended with status %d, so its profile may be partial\n",
                observation->command, observation->ending.status);
    return 0;
}

int observation_run(struct observation *observation, char **words, struct error *error)
{
    struct notebook notebook = {0};
    if (setenv("KTUNE_MODE", "observe", 1) < 0 || setenv(OPTIONS_PROFILE, "1", 1) < 0)
        return error_set(error, "out of memory");
    int result = environment_prepare(error) < 0 ? -1 : notebook_open(&notebook, error);
    if (result == 0) {
        observation->ending = application_run(observation->command, words, NULL, NULL);
        result = observation->ending.started ? take_census(observation, &notebook, error) : -1;
    }
    notebook_close(&notebook);
    return result;
}

int observation_finish(struct observation *observation, int result, struct error *error)
{
    bool has_been_told = !observation->ending.started && observation->ending.status;
    if (result < 0 && !has_been_told)
        fprintf(stderr, "%s: %s\n", observation->command, error_text(error));
    error_clear(error);
    census_clear(&observation->census);
    return observation->ending.status ? application_mirror(observation->ending) : result < 0;
}
