#include "preload/common/options.h"

#include "policy/base/chars.h"
#include "policy/base/file.h"
#include "policy/base/number.h"

#include <dlfcn.h>
#include <link.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_POLICY "ktune.yaml"

static struct options current = {.log_level = LOG_WARN,
                                 .budget_s = 300,
                                 .linger_s = 5,
                                 .audit = AUDIT_NEW,
                                 .hot_s = 0.2,
                                 .gpu_share = 0.03,
                                 .max_cache = UINT64_C(4) << 30};

static bool parse_word(const char *value, const char *const *words, unsigned *choice)
{
    for (unsigned i = 0; words[i]; i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *choice = i;
            return true;
        }
    }
    return false;
}

/* Gives what follows the number, or null unless it is finite and not negative. */
static const char *parse_number(const char *value, double *number)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    char *end;
    *number = strtod_l(value, &end, plain);
    freelocale(plain);
    return end != value && isfinite(*number) && *number >= 0 ? end : NULL;
}

static bool parse_file_name(const char *value, const char **name)
{
    for (const char *mark = strchr(value, '%'); mark; mark = strchr(mark + 2, '%')) {
        bool is_variable = text_after(mark, "%q{") && strchr(mark, '}');
        if (!is_variable && mark[1] != 'p' && mark[1] != 'h' && mark[1] != '%')
            return false;
    }
    *name = strdup(value);
    return *name != NULL;
}

static bool parse_policy(struct options *options, const char *value)
{
    options->policy = strdup(value);
    return options->policy != NULL;
}

static bool parse_mode(struct options *options, const char *value)
{
    return parse_word(value, (const char *[]){"tune", "apply", "capture", "observe", "off", NULL},
                      &options->mode);
}

static bool parse_log(struct options *options, const char *value)
{
    return parse_word(value, (const char *[]){"error", "warn", "info", "debug", NULL},
                      &options->log_level);
}

static bool parse_log_file(struct options *options, const char *value)
{
    return parse_file_name(value, &options->log_file);
}

static bool parse_trace(struct options *options, const char *value)
{
    return parse_file_name(value, &options->trace);
}

static bool parse_cache_dir(struct options *options, const char *value)
{
    return parse_file_name(value, &options->cache_dir);
}

static bool parse_deterministic(struct options *options, const char *value)
{
    options->deterministic = strcmp(value, "1") == 0;
    return options->deterministic || strcmp(value, "0") == 0 ||
           number_truth(value, &options->deterministic);
}

static bool parse_audit(struct options *options, const char *value)
{
    return parse_word(value, (const char *[]){"none", "new", "all", NULL}, &options->audit);
}

static bool parse_seconds(const char *value, double *seconds)
{
    double number;
    const char *rest = parse_number(value, &number);
    if (!rest || *rest)
        return false;
    *seconds = number;
    return true;
}

static bool parse_budget(struct options *options, const char *value)
{
    return parse_seconds(value, &options->budget_s);
}

static bool parse_linger(struct options *options, const char *value)
{
    return parse_seconds(value, &options->linger_s);
}

static bool parse_hot(struct options *options, const char *value)
{
    return parse_seconds(value, &options->hot_s);
}

static bool parse_gpu_share(struct options *options, const char *value)
{
    double percent;
    const char *rest = parse_number(value, &percent);
    if (!rest || (*rest && strcmp(rest, "%") != 0) || percent <= 0 || percent > 100)
        return false;
    options->gpu_share = percent / 100;
    return true;
}

static bool parse_size(const char *value, uint64_t *size)
{
    static const char *const units[] = {"",    "B", "B",  "K",   "KB", "KiB", "M",   "MB",
                                        "MiB", "G", "GB", "GiB", "T",  "TB",  "TiB", NULL};
    double number;
    unsigned unit;
    const char *rest = parse_number(value, &number);
    if (!rest || !parse_word(rest + strspn(rest, " "), units, &unit))
        return false;
    double bytes = ldexp(number, (int)(unit / 3 * 10));
    if (bytes < 1 || bytes >= 0x1p63)
        return false;
    *size = (uint64_t)bytes;
    return true;
}

static bool parse_max_memory(struct options *options, const char *value)
{
    return parse_size(value, &options->max_memory);
}

static bool parse_max_cache(struct options *options, const char *value)
{
    return parse_size(value, &options->max_cache);
}

#define FILE_NAME "a file name, in which % begins %p, %h, %q{VAR} or %%"

const struct option option_table[] = {
    {"KTUNE_POLICY", "a list of policies",
     "policy files or shipped names, separated by ':' (./" DEFAULT_POLICY ")", parse_policy, true,
     OPTION_POLICIES, "policy", "LIST"},
    {"KTUNE_MODE", "tune, apply, capture, observe or off",
     "tune, apply, capture, observe or off (tune)", parse_mode, true, OPTION_VALUE, "mode", "MODE"},
    {"KTUNE_LOG", "error, warn, info or debug", "error, warn, info or debug (warn)", parse_log,
     false, OPTION_VALUE, "log", "LEVEL"},
    {"KTUNE_LOG_FILE", FILE_NAME, "where the log goes (standard error)", parse_log_file, false,
     OPTION_FILE, "log-file", "FILE"},
    {"KTUNE_TRACE", FILE_NAME, "JSON Lines file of launches and decisions", parse_trace, false,
     OPTION_FILE, "trace", "FILE"},
    {"KTUNE_CACHE_DIR", FILE_NAME, "decisions and compiled kernels (~/.cache/ktune)",
     parse_cache_dir, true, OPTION_FILE, "cache-dir", "DIR"},
    {"KTUNE_MAX_CACHE", "a size such as 8G", "the cache's size past which nothing is captured (4G)",
     parse_max_cache, true, OPTION_VALUE, "max-cache", "SIZE"},
    {"KTUNE_DETERMINISTIC", "0 or 1", "1: only bit-identical variants win (0)", parse_deterministic,
     true, OPTION_SWITCH, "deterministic", NULL},
    {"KTUNE_BUDGET_S", "a number of seconds", "seconds that a process may wait for tuning (300)",
     parse_budget, true, OPTION_VALUE, "budget-s", "SECONDS"},
    {"KTUNE_MAX_MEMORY", "a size such as 8G", "GPU memory for one tuning (half of what is free)",
     parse_max_memory, true, OPTION_VALUE, "max-memory", "SIZE"},
    {"KTUNE_LINGER_S", "a number of seconds", "seconds that the tuner waits for the next key (5)",
     parse_linger, true, OPTION_VALUE, "linger-s", "SECONDS"},
    {"KTUNE_HOT_S", "a number of seconds", "GPU seconds after which `auto` tunes a kernel (0.2)",
     parse_hot, true, OPTION_VALUE, "hot-s", "SECONDS"},
    {"KTUNE_GPU_SHARE", "a percentage above 0, up to 100",
     "percent of the GPU's time for background tuning (3)", parse_gpu_share, true, OPTION_VALUE,
     "gpu-share", "PERCENT"},
    {"KTUNE_AUDIT", "none, new or all", "which winners are checked again: none, new or all (new)",
     parse_audit, true, OPTION_VALUE, "audit", "WHICH"},
    {0},
};

bool options_parse_age(const char *value, double *seconds)
{
    static const char *const units[] = {"s", "m", "h", "d", "", "w", NULL};
    static const double lengths[] = {1, 60, 3600, 86400, 86400, 7 * 86400};
    const char *rest = parse_number(value, seconds);
    int unit = rest ? chars_index(rest, strlen(rest), units) : -1;
    if (unit >= 0)
        *seconds *= lengths[unit];
    return unit >= 0;
}

bool options_accept(const struct option *option, const char *value)
{
    struct options trial = {0};
    bool accepted = *value && option->parse(&trial, value);
    const char *copies[] = {trial.policy, trial.log_file, trial.trace, trial.cache_dir};
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        free((char *)copies[i]);
    return accepted;
}

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static void read_variables(struct options *options)
{
    bool may_tune = true;
    for (const struct option *option = option_table; option->variable; option++) {
        const char *value = variable(option->variable);
        if (!value || option->parse(options, value))
            continue;
        text_list_add(&options->problems,
                      text_format("%s=%s: expected %s; %s", option->variable, value,
                                  option->expected,
                                  option->guards_results ? "running untuned" : "ignored"));
        may_tune &= !option->guards_results;
        if (option->parse == parse_cache_dir)
            options->cache_problem =
                text_format("%s=%s: expected %s", option->variable, value, option->expected);
    }
    if (!may_tune && options->mode != MODE_OFF)
        options->mode = MODE_OBSERVE;
}

/* A policy runs code on the GPU, so one that somebody else left in the directory is not obeyed. */
static void find_default_policy(struct options *options)
{
    struct stat status;
    if (getauxval(AT_SECURE) || stat(DEFAULT_POLICY, &status) < 0)
        return;
    if (status.st_uid == geteuid() || status.st_uid == 0)
        options->policy = DEFAULT_POLICY;
    else
        text_list_add(&options->problems,
                      strdup("./" DEFAULT_POLICY " belongs to another user and is ignored; "
                             "name it in KTUNE_POLICY to use it"));
}

static void find_default_cache(struct options *options)
{
    const char *caches = variable("XDG_CACHE_HOME");
    if (caches && caches[0] == '/')
        options->cache_dir = "%q{XDG_CACHE_HOME}/ktune";
    else if (variable("HOME"))
        options->cache_dir = "%q{HOME}/.cache/ktune";
}

static char *find_home(void)
{
    Dl_info info;
    struct link_map *object = NULL;
    dladdr1(&current, &info, (void **)&object, RTLD_DL_LINKMAP);
    char *path = realpath(object && object->l_name[0] ? object->l_name : "/proc/self/exe", NULL);
    char *slash = path ? strrchr(path, '/') : NULL;
    if (slash)
        *slash = '\0';
    return path;
}

static void read_options(void)
{
    char *base = getcwd(NULL, 0);
    char *home = find_home();
    current.places.base = base ? base : "/";
    current.home = home ? home : "/";
    /* Installed, the policies lie beside bin/ and lib/; in a checkout, beside build/. */
    current.places.shipped = file_find(current.home, "../share/ktune", "../kernels", F_OK);
    read_variables(&current);
    const char *journal = variable(OPTIONS_JOURNAL);
    current.journal = journal ? strdup(journal) : NULL;
    current.profile = variable(OPTIONS_PROFILE) != NULL;
    current.exports_images = text_equals(variable(OPTIONS_PROFILE), OPTIONS_WITH_IMAGES);
    if (!current.policy)
        find_default_policy(&current);
    if (!current.policy && variable(OPTIONS_FALLBACK))
        parse_policy(&current, variable(OPTIONS_FALLBACK));
    current.cache_is_chosen = current.cache_dir != NULL;
    if (!current.cache_dir)
        find_default_cache(&current);
}

const struct options *options_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_options);
    return &current;
}
