#include "tests/preload/app/app.h"

#define NO_GPU 77

struct app app = {.n = 1024};

void app_check(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS)
        errx(1, "%s gave error %d", call, result);
}

int app_number(const char *argument, int fallback)
{
    return *argument ? (int)strtol(argument, NULL, 10) : fallback;
}

static void run_step(const char *word)
{
    static const struct step *const tables[] = {context_steps,    launch_steps,     memory_steps,
                                                arithmetic_steps, concurrent_steps, process_steps,
                                                loop_steps,       column_steps,     batch_steps};
    size_t length = strcspn(word, ":");
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        for (const struct step *step = tables[i]; step->name; step++) {
            if (strlen(step->name) == length && strncmp(step->name, word, length) == 0) {
                step->run(word + length + (word[length] == ':'));
                return;
            }
        }
    }
    errx(2, "no step %s", word);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    if (!cuda_table_fill() || cuda.cuInit(0) != CUDA_SUCCESS)
        errx(NO_GPU, "no driver or no GPU");
    if (argc > 1)
        run_step("device:0");
    for (int i = 1; i < argc; i++)
        run_step(argv[i]);
    return 0;
}
