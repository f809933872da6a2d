#include "preload/cli/commands.h"

#include "preload/cli/flags.h"
#include "preload/cli/output_file.h"
#include "preload/cli/report/data.h"

#include <string.h>

static const char help[] =
    "usage: ktune report [--json | --html FILE | --source [NAME] | --policy-out FILE] [OPTION...]\n"
    "\n"
    "Shows each program's hot kernels with their gains, and the time saved against the time "
    "spent.\n"
    "Then each decision in the cache: the original's and the winner's time, what the winner\n"
    "changed, why the other candidates lost, and what was declined.\n"
    "NAME is a rule, or a kernel that the policy `auto` has tuned.\n"
    "Exits with 0, with 1 if something cannot be read or written, and with 2 for wrong usage.\n";

struct settings {
    const char *json;
    const char *page;
    const char *sources;
    const char *rule; /* Whose sources, or null for all. */
    const char *policy;
    const char *force;
    const char *complete;
    const char *with_outdated;
};

static int write_html(const struct report *report, const char *name, struct error *error)
{
    struct output_file output = {.replaces = true};
    int result = strcmp(name, "-") != 0 ? output_file_name(&output, strdup(name), error) : 0;
    if (result == 0 && (result = output_file_begin(&output, error)) == 0) {
        report_write_html(output.stream, report);
        result = output_file_commit(&output, error);
    }
    output_file_clear(&output);
    return result;
}

static int write_policy(const struct report *report, const struct settings *settings,
                        struct error *error)
{
    struct output_file output = {0};
    bool failed = output_file_plan(&output, settings->policy, settings->force, error) < 0 ||
                  output_file_begin(&output, error) < 0 ||
                  report_write_policy(output.stream, report, error) < 0 ||
                  output_file_commit(&output, error) < 0;
    output_file_clear(&output);
    return failed ? -1 : 0;
}

static int write_report(const struct report *report, const struct settings *settings,
                        struct error *error)
{
    if (settings->policy)
        return write_policy(report, settings, error);
    if (settings->sources)
        return report_write_sources(stdout, report, settings->rule, error);
    if (settings->page)
        return write_html(report, settings->page, error);
    if (!settings->json) {
        report_write_text(stdout, report, settings->complete);
        return 0;
    }
    json_object *record = report_to_record(report);
    const char *json = record_print(record);
    if (json)
        puts(json);
    json_object_put(record);
    return json ? 0 : error_no_memory(error);
}

static int show(const struct settings *settings)
{
    struct cache_listing listing;
    struct report report = {0};
    struct error error = {0};
    bool failed = cache_listing_read(&listing, &error) < 0 ||
                  report_fill(&report, &listing, settings->with_outdated) < 0 ||
                  write_report(&report, settings, &error) < 0;
    if (failed)
        fprintf(stderr, "ktune report: %s\n", error_text(&error));
    int status = failed | cache_listing_complain(&listing, "report");
    report_clear(&report);
    cache_listing_clear(&listing);
    error_clear(&error);
    return status;
}

int command_report(int argc, char **argv)
{
    struct settings settings = {0};
    const struct flag flags[] = {
        {"json", 0, NULL, "print one JSON object", &settings.json},
        {"html", 0, "FILE", "write one self-contained page; - is standard output", &settings.page},
        {"source", 0, NULL, "print the source of each recompiled winner, or of NAME's",
         &settings.sources},
        {"policy-out", 0, "FILE", "write what `auto` found as a policy; - is standard output",
         &settings.policy},
        {"force", 'f', NULL, "replace that file if it exists", &settings.force},
        {"all", 'a', NULL, "list every hot kernel and candidate in the text too",
         &settings.complete},
        {"outdated", 0, NULL, "include decisions for earlier versions of a rule",
         &settings.with_outdated},
        {0},
    };
    const struct usage usage = {"ktune report", help, flags};
    int status = flags_read_with_operands(&usage, argc, argv, 1);
    if (status != FLAGS_GO_ON)
        return status;
    if (settings.json && settings.page)
        return flags_refuse(&usage, "give --json or --html, not both");
    if (settings.sources && (settings.json || settings.page))
        return flags_refuse(&usage, "--source goes with neither --json nor --html");
    if (settings.policy && (settings.json || settings.page || settings.sources))
        return flags_refuse(&usage, "--policy-out goes with none of --json, --html and --source");
    if (settings.force && !settings.policy)
        return flags_refuse(&usage, "--force goes only with --policy-out");
    settings.rule = argv[1];
    if (settings.rule && !settings.sources)
        return flags_refuse(&usage, "a rule, here '%s', can be named only with --source",
                            settings.rule);
    return flags_finish(&usage, show(&settings));
}
