#include "preload/tuner/review/chart.h"

#include <math.h>

#define WIDTH 900
#define HEIGHT 250
#define LEFT 80
#define RIGHT (WIDTH - 10)
#define TOP 10
#define BOTTOM (HEIGHT - 30)
#define SHORTEST_US 0.001
#define LONGEST_US 1e12

/* In decades. */
struct scale {
    double low;
    double high;
};

static double decades(double microseconds)
{
    return log10(fmin(fmax(microseconds, SHORTEST_US), LONGEST_US));
}

static double height_of(const struct scale *scale, double microseconds)
{
    return BOTTOM -
           (BOTTOM - TOP) * (decades(microseconds) - scale->low) / (scale->high - scale->low);
}

static struct scale fit_scale(json_object *entry, size_t timed)
{
    double original = decades(record_time(entry, "original_us"));
    struct scale scale = {original, original};
    for (size_t i = 0; i < timed; i++) {
        double value = decades(record_time(findings_at(record_get(entry, "candidates"), i), "us"));
        scale = (struct scale){fmin(scale.low, value), fmax(scale.high, value)};
    }
    /* At least half a decade, which always holds a tick. */
    double margin = fmax((scale.high - scale.low) / 10, (0.5 - (scale.high - scale.low)) / 2);
    return (struct scale){scale.low - margin, scale.high + margin};
}

static void write_ticks(FILE *stream, const struct scale *scale)
{
    static const int steps[] = {1, 2, 5};
    size_t step_count = scale->high - scale->low > 3 ? 1 : sizeof steps / sizeof *steps;
    for (int power = (int)floor(scale->low); power <= (int)scale->high; power++) {
        for (size_t i = 0; i < step_count; i++) {
            double tick = steps[i] * pow(10, power);
            if (log10(tick) < scale->low || log10(tick) > scale->high)
                continue;
            double y = height_of(scale, tick);
            fprintf(stream,
                    "<path class=tick d='M%d %.1fH%d'/>"
                    "<text x=%d y=%.1f text-anchor=end>%.10g &micro;s</text>\n",
                    LEFT, y, RIGHT, LEFT - 6, y + 4, tick);
        }
    }
}

void chart_write(FILE *stream, json_object *entry, size_t timed)
{
    struct scale scale = fit_scale(entry, timed);
    fprintf(stream, "<svg viewBox='0 0 %d %d' role=img aria-label='Times of the candidates'>\n",
            WIDTH, HEIGHT);
    write_ticks(stream, &scale);
    /* The winner comes last, so that no other dot hides it. */
    for (size_t i = timed; i-- > 0;) {
        json_object *candidate = findings_at(record_get(entry, "candidates"), i);
        bool won = record_flag(candidate, "won");
        fprintf(stream, "<circle%s cx=%.1f cy=%.1f r='%d'/>\n", won ? " class=won" : "",
                LEFT + 8 + (RIGHT - LEFT - 16) * ((double)i + 0.5) / (double)timed,
                height_of(&scale, record_time(candidate, "us")), won ? 5 : 3);
    }
    double y = height_of(&scale, record_time(entry, "original_us"));
    fprintf(stream,
            "<path class=original d='M%d %.1fH%d'/><text x=%d y=%.1f>the original</text>\n"
            "<text x=%d y=%d text-anchor=middle>%zu timed candidates, the fastest first</text>\n"
            "</svg>\n",
            LEFT, y, RIGHT, LEFT + 24, y - 6, (LEFT + RIGHT) / 2, HEIGHT - 10, timed);
}
