/* Compares kernels with what the PTX compiler makes of them, on a GPU or on the simulation. */
#include "policy/base/clock.h"
#include "policy/base/number.h"
#include "tests/differential/candidates.h"
#include "tests/differential/cases.h"
#include "tests/differential/pool.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#ifndef TOOLKIT
#define TOOLKIT "/usr/local/cuda"
#endif

static const char usage[] =
    "usage: differential [FLAG...]\n"
    "Runs the hand-written cases, and then generated kernels. Exits with 77 without a GPU.\n"
    "  --first-seed N     of the generated kernels, and of the cases' plans and inputs (1)\n"
    "  --count N          generated kernels (100)\n"
    "  --no-cases         leaves the hand-written cases out\n"
    "  --plans N          for each kernel (4)\n"
    "  --jobs N           worker processes (one for each core)\n"
    "  --deadline S       stops after so many seconds\n"
    "  --hang S           a launch hangs after so many seconds (20)\n"
    "  --nvrtc-limit S    skips a kernel if one compilation takes so many seconds (60)\n"
    "  --most-failures N  starts no kernel after so many (10)\n"
    "  --seed N           replays one generated kernel, and prints all sources\n"
    "  --case NAME[:N]    the same for a case, with N as its seed\n"
    "  --plan TEXT        tries only this plan\n"
    "  --toolkit FOLDER   has the real NVRTC (" TOOLKIT ")\n";

static const struct option flags[] = {
    {"first-seed", required_argument, NULL, 'f'},
    {"count", required_argument, NULL, 'c'},
    {"no-cases", no_argument, NULL, 'n'},
    {"plans", required_argument, NULL, 'p'},
    {"jobs", required_argument, NULL, 'j'},
    {"deadline", required_argument, NULL, 'd'},
    {"hang", required_argument, NULL, 'g'},
    {"nvrtc-limit", required_argument, NULL, 'l'},
    {"most-failures", required_argument, NULL, 'm'},
    {"seed", required_argument, NULL, 's'},
    {"case", required_argument, NULL, 'C'},
    {"plan", required_argument, NULL, 'P'},
    {"toolkit", required_argument, NULL, 't'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static unsigned read_number(const char *text, int64_t least, int64_t most)
{
    int64_t value;
    if (number_signed(text, strlen(text), &value) == NUMBER_OK && value >= least && value <= most)
        return (unsigned)value;
    fprintf(stderr, "differential: '%s' is no number from %ld to %ld\n", text, least, most);
    exit(2);
}

static void replay(struct settings *settings, unsigned case_count, unsigned seed_count)
{
    settings->case_count = case_count;
    settings->seed_count = seed_count;
    settings->prints_sources = true;
}

static void replay_case(struct settings *settings, char *text)
{
    const char *name = strsep(&text, ":");
    if (text)
        settings->first_seed = read_number(text, 0, UINT_MAX);
    if (!cases_find(name, &settings->first_case)) {
        fprintf(stderr, "differential: there is no case '%s'\n", name);
        exit(2);
    }
    replay(settings, 1, 0);
}

static void read_flag(struct settings *settings, int flag, char *value)
{
    switch (flag) {
    case 's':
        replay(settings, 0, 1);
        /* fall through */
    case 'f':
        settings->first_seed = read_number(value, 0, UINT_MAX);
        break;
    case 'c':
        settings->seed_count = read_number(value, 0, UINT_MAX);
        break;
    case 'n':
        settings->case_count = 0;
        break;
    case 'p':
        settings->plan_count = read_number(value, 1, MOST_CANDIDATES);
        break;
    case 'j':
        settings->jobs = read_number(value, 1, MOST_JOBS);
        break;
    case 'd':
        settings->deadline_ms = clock_now_ms() + 1e3 * read_number(value, 1, UINT_MAX);
        break;
    case 'g':
        settings->hang_seconds = read_number(value, 1, UINT_MAX);
        break;
    case 'l':
        settings->nvrtc_seconds = read_number(value, 1, UINT_MAX);
        break;
    case 'm':
        settings->most_failures = read_number(value, 1, UINT_MAX);
        break;
    case 'C':
        replay_case(settings, value);
        break;
    case 'P':
        settings->only_plan = value;
        break;
    case 't':
        settings->toolkit = value;
        break;
    default:
        fputs(usage, flag == 'h' ? stdout : stderr);
        exit(flag == 'h' ? 0 : 2);
    }
}

int main(int argc, char **argv)
{
    struct settings settings = {
        .first_seed = 1,
        .seed_count = 100,
        .case_count = cases_count(),
        .plan_count = 4,
        .jobs = (unsigned)MIN(sysconf(_SC_NPROCESSORS_ONLN), MOST_JOBS),
        .most_failures = 10,
        .hang_seconds = 20,
        .nvrtc_seconds = 60,
        .deadline_ms = CLOCK_NEVER,
        .toolkit = TOOLKIT,
    };
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;)
        read_flag(&settings, flag, optarg);
    if (optind < argc)
        read_flag(&settings, '?', NULL);
    settings.jobs = (unsigned)MIN(settings.jobs, settings.case_count + settings.seed_count);
    return pool_run(&settings);
}
