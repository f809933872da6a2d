#include "preload/cli/commands.h"
#include "preload/cli/flags.h"
#include "preload/cli/report/data.h"

#include <errno.h>
#include <string.h>

static const char help[] =
    "usage: ktune report [--json | --html FILE] [OPTION...]\n"
    "\n"
    "Shows each decision in the cache: the original's and the winner's time, why the other\n"
    "candidates lost, and what was declined.\n"
    "Exits with 0, with 1 if something cannot be read or written, and with 2 for wrong usage.\n";

struct settings {
    const char *json;
    const char *page;
    const char *complete;
    const char *with_outdated;
};

static int write_page(json_object *findings, const char *path)
{
    FILE *stream = fopen(path, "we");
    if (stream) {
        findings_write_page(stream, findings);
        bool written = !ferror(stream);
        if (fclose(stream) == 0 && written)
            return 0;
    }
    fprintf(stderr, "ktune report: cannot write %s: %s\n", path, strerror(errno));
    return 1;
}

static int write_findings(json_object *findings, const struct settings *settings)
{
    const char *json = settings->json ? record_print(findings) : "";
    if (!findings || !json) {
        fputs("ktune report: out of memory\n", stderr);
        return 1;
    }
    if (settings->json)
        puts(json);
    else if (!settings->page)
        findings_write_text(stdout, findings, settings->complete);
    else if (strcmp(settings->page, "-") == 0)
        findings_write_page(stdout, findings);
    else
        return write_page(findings, settings->page);
    return 0;
}

static int report(const struct settings *settings)
{
    struct cache_listing listing;
    struct error error = {0};
    int status = 1;
    if (cache_listing_read(&listing, &error) == 0) {
        json_object *findings = findings_new(&listing, settings->with_outdated);
        status = write_findings(findings, settings);
        status |= cache_listing_complain(&listing, "report");
        json_object_put(findings);
    } else {
        fprintf(stderr, "ktune report: %s\n", error_text(&error));
    }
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
        {"all", 'a', NULL, "list every candidate in the text too", &settings.complete},
        {"outdated", 0, NULL, "include decisions for earlier versions of a rule",
         &settings.with_outdated},
        {0},
    };
    const struct usage usage = {"ktune report", help, flags};
    int status = flags_read_with_operands(&usage, argc, argv, 0);
    if (status != FLAGS_GO_ON)
        return status;
    if (settings.json && settings.page)
        return flags_refuse(&usage, "give --json or --html, not both");
    return flags_finish(&usage, report(&settings));
}
