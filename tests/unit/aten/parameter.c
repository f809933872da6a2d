#include "tests/unit/aten/parameter.h"

void parameter_put(struct parameter *parameter, const void *value, size_t size, size_t alignment)
{
    while (parameter->size % alignment)
        parameter->bytes[parameter->size++] = (unsigned char)random_draw(256);
    for (size_t i = 0; i < size; i++)
        parameter->bytes[parameter->size++] =
            value ? ((const unsigned char *)value)[i] : (unsigned char)random_draw(256);
}

void parameter_put_word(struct parameter *parameter, unsigned word)
{
    parameter_put(parameter, &word, sizeof word, sizeof word);
}

void parameter_put_pointer(struct parameter *parameter, const struct tensor *tensor)
{
    parameter_put(parameter, &(void *){tensor_address(tensor)}, sizeof(void *), sizeof(void *));
}

void parameter_put_unset(struct parameter *parameter, int count, size_t size)
{
    parameter_put(parameter, NULL, (size_t)count * size, 1);
}

struct aten_launch parameter_launch(const char *name, struct parameter *parameters, unsigned grid_y)
{
    struct aten_launch launch = {.name = name, .grid_y = grid_y};
    for (size_t i = 0; i < ATEN_MAX_PARAMETERS; i++) {
        launch.arguments[i] = parameters[i].bytes;
        launch.sizes[i] = parameters[i].size;
    }
    return launch;
}
