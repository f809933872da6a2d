/* Launches stand-ins for ATen's `_foreach_` kernels on random lists, and compares all memory with
 * what the host computes. Under the `pytorch` policy, that checks the replacements.
 *
 * usage: foreach-LAYOUT OPERATION...
 *
 * The build sets STAND_INS to the file of one layout. */
#include "kernels/app.cuh"
#include "tests/preload/random.cuh"
#include STAND_INS

#include <map>

/* No rule takes a launch with fewer than 64 full chunks. */
constexpr int LARGE_CHUNKS = 66;
constexpr int LONGEST_SMALL = 3000;

static float positive()
{
    return between(1, 1 << 20) * 0x1p-20f;
}

/* A launch takes the elements from `first` to `end`. */
struct tensor {
    long size, first, end;
    float scalar;
    size_t starts[3]; /* Of each operand, in the one array of all elements. */
};

/* As in the middle of an optimiser's step, the launch begins and ends within a tensor. */
static std::vector<tensor> random_tensors(int count)
{
    std::vector<tensor> tensors(count);
    for (tensor &each : tensors) {
        long size = between(0, 1) ? between(1, LONGEST_SMALL) : between(1, LONGEST_SMALL / 8) * 8;
        each = {size, 0, size, positive()};
    }
    tensors.front().first = CHUNK;
    tensors.front().size = tensors.front().end = 2 * CHUNK + tensors.front().size;
    tensors.back().end = LARGE_CHUNKS * CHUNK;
    tensors.back().size += tensors.back().end;
    return tensors;
}

/* Some operands are misaligned, and some directly follow another. Gives the number of elements. */
static size_t place(std::vector<tensor> &tensors, int operand_count)
{
    size_t end = 0;
    for (int operand = 0; operand < operand_count; operand++) {
        for (tensor &each : tensors) {
            each.starts[operand] = between(0, 3) ? (end / 8 + 2) * 8 : end + between(0, 1);
            end = each.starts[operand] + each.size;
        }
    }
    return end + 8;
}

/* The entries that the launch does not use hold junk, as ATen's do. Gives the number of blocks. */
template <typename List, typename T>
static int fill_list(List &list, const std::vector<tensor> &tensors, T *elements)
{
    int blocks = 0;
    memset(&list, 0xab, sizeof list);
    for (size_t number = 0; number < tensors.size(); number++) {
        const tensor &each = tensors[number];
        for (size_t operand = 0; operand < std::size(list.data); operand++)
            list.data[operand][number] = elements + each.starts[operand];
        list.sizes[number] = each.size;
        if constexpr (List::HAS_SCALARS)
            list.scalars[number] = each.scalar;
        for (long start = each.first; start < each.end; start += CHUNK, blocks++) {
            list.tensors[blocks] = number;
            list.chunks[blocks] = start / CHUNK;
        }
    }
    return blocks;
}

template <typename Functor, typename Op, typename T>
static void compute_on_host(std::vector<T> &elements, const tensor &each, float scalar)
{
    for (long i = each.first; i < each.end; i++) {
        float x[3] = {};
        for (int operand = 0; operand < Functor::OPERANDS; operand++)
            x[operand] = elements[each.starts[operand] + i];
        elements[each.starts[Functor::OUTPUT] + i] = Functor::compute(Op(), x, scalar);
    }
}

template <typename List, typename Functor, typename Op, typename... Scalar>
static bool launch_agrees(int tensor_count)
{
    using T = typename Functor::T;
    std::vector<tensor> tensors = random_tensors(tensor_count);
    std::vector<T> expected(place(tensors, Functor::OPERANDS));
    std::generate(expected.begin(), expected.end(), positive);
    device_array<T> elements(expected);
    List list;
    int blocks = fill_list(list, tensors, elements.data);
    /* Below 0.5, all of them have one key. */
    float scalar = positive() / 4;
    multi_tensor_apply_kernel<<<blocks, 1>>>(list, Functor(), Op(), Scalar(scalar)...);
    app_wait();
    for (const tensor &each : tensors)
        compute_on_host<Functor, Op>(expected, each, List::HAS_SCALARS ? each.scalar : scalar);
    return memcmp(elements.download().data(), expected.data(), expected.size() * sizeof(T)) == 0;
}

/* The first launch is the stand-in's, and the winner has the other two. */
template <typename List, typename... Rest> static bool agrees()
{
    return launch_agrees<List, Rest...>(5) && launch_agrees<List, Rest...>(List::ROOM) &&
           launch_agrees<List, Rest...>(between(2, List::ROOM));
}

int main(int argc, char **argv)
{
#define ENTRY(name, ...) {name, agrees<__VA_ARGS__>},
    std::map<std::string, bool (*)()> operations = {OPERATIONS(ENTRY)};
    app_require_gpu();
    generator.seed(1);
    for (const std::string &name : std::vector<std::string>(argv + 1, argv + argc)) {
        if (!operations.count(name)) {
            fprintf(stderr, "there is no operation '%s'\n", name.c_str());
            return APP_EXIT_USAGE;
        }
        if (!operations[name]()) {
            fprintf(stderr, "%s is wrong\n", name.c_str());
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
