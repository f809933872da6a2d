/* Stand-ins with the names and parameters of ATen's `_foreach_` kernels. Each block is one thread.
 * The file that includes this one sets SCALE, by which the lists are longer than PyTorch 2.5's. */
#include "tests/preload/bfloat16.cuh"

#include <functional>
#include <type_traits>

constexpr int CHUNK = 65536;
constexpr int MOST_CHUNKS = 320 * SCALE;
using tensor_number = std::conditional_t<SCALE == 1, unsigned char, unsigned short>;

template <typename Element, int OPERAND_COUNT, int OUTPUT_OPERAND> struct operands {
    using T = Element;
    static constexpr int OPERANDS = OPERAND_COUNT, OUTPUT = OUTPUT_OPERAND;
};

namespace at::native
{
template <int OPERANDS> struct TensorListMetadata {
    static constexpr int ROOM = (OPERANDS == 1 ? 110 : OPERANDS == 2 ? 64 : 48) * SCALE;
    static constexpr bool HAS_SCALARS = false;
    void *data[OPERANDS][ROOM];
    long sizes[ROOM];
    tensor_number tensors[MOST_CHUNKS];
    int chunks[MOST_CHUNKS];
    int first_tensor;
};

template <typename Scalar, int OPERANDS> struct TensorListScalarListMetadata {
    static constexpr int ROOM = (OPERANDS == 1 ? 96 : 48) * SCALE;
    static constexpr bool HAS_SCALARS = true;
    void *data[OPERANDS][ROOM];
    long sizes[ROOM];
    Scalar scalars[ROOM];
    tensor_number tensors[MOST_CHUNKS];
    int chunks[MOST_CHUNKS];
};

template <typename> struct Sqrt {
};
template <typename> struct LerpFunctor {
};

__host__ __device__ inline float combine(std::plus<float>, float a, float b)
{
    return a + b;
}

__host__ __device__ inline float combine(std::multiplies<float>, float a, float b)
{
    return a * b;
}

__host__ __device__ inline float combine(std::divides<float>, float a, float b)
{
    return a / b;
}

/* `x` has an element of each operand. */
#define FUNCTOR(name, formula)                                                                     \
    template <typename T, int OPERANDS, int, int OUTPUT>                                           \
    struct name : operands<T, OPERANDS, OUTPUT> {                                                  \
        template <typename Op>                                                                     \
        static __host__ __device__ float compute(Op op, const float *x, float scalar)              \
        {                                                                                          \
            return formula;                                                                        \
        }                                                                                          \
    }

FUNCTOR(BinaryOpScalarFunctor, combine(op, x[0], scalar));
FUNCTOR(BinaryOpScalarListFunctor, combine(op, x[0], scalar));
FUNCTOR(BinaryOpListAlphaFunctor,
        (std::is_same_v<Op, std::plus<float>> ? fmaf(scalar, x[1], x[0])
                                              : combine(op, x[0], scalar *x[1])));
FUNCTOR(UnaryOpFunctor, sqrtf(x[0]));
FUNCTOR(TernaryOpScalarFunctor,
        scalar < 0.5f ? fmaf(scalar, x[1] - x[0], x[0]) : fmaf(x[0] - x[1], 1 - scalar, x[1]));
FUNCTOR(PointwiseOpScalarFunctor, fmaf(scalar, combine(op, x[1], x[2]), x[0]));
FUNCTOR(PointwiseOpScalarListFunctor, fmaf(scalar, combine(op, x[1], x[2]), x[0]));

template <typename List, typename Functor, typename Op, typename... Scalar>
__global__ void multi_tensor_apply_kernel(List list, Functor, Op op, Scalar... shared_scalar)
{
#ifdef KTUNE_SIM
    sim_spend(1000000);
#endif
    using T = typename Functor::T;
    int tensor = list.tensors[blockIdx.x];
    float scalar = (shared_scalar + ... + 0.f);
    if constexpr (List::HAS_SCALARS)
        scalar = list.scalars[tensor];
    long start = (long)list.chunks[blockIdx.x] * CHUNK;
    for (long i = start; i < start + CHUNK && i < list.sizes[tensor]; i++) {
        float x[3] = {};
        for (int operand = 0; operand < Functor::OPERANDS; operand++)
            x[operand] = ((T *)list.data[operand][tensor])[i];
        ((T *)list.data[Functor::OUTPUT][tensor])[i] = Functor::compute(op, x, scalar);
    }
}
} // namespace at::native

using namespace at::native;
using bf16 = c10::BFloat16;

template <int OPERANDS> using plain_list = TensorListMetadata<OPERANDS>;
template <int OPERANDS> using list_with_scalars = TensorListScalarListMetadata<float, OPERANDS>;

/* Each has its name, and then the kernel's template arguments. */
#define OPERATIONS(X)                                                                              \
    X("add-scalar", plain_list<1>, BinaryOpScalarFunctor<bf16, 1, 1, 0>, std::plus<float>, float)  \
    X("mul-scalar", plain_list<1>, BinaryOpScalarFunctor<float, 1, 1, 0>, std::multiplies<float>,  \
      float)                                                                                       \
    X("div-scalars", list_with_scalars<1>, BinaryOpScalarListFunctor<bf16, 1, 1, 0>,               \
      std::divides<float>)                                                                         \
    X("add-list", plain_list<2>, BinaryOpListAlphaFunctor<float, 2, 2, 0>, std::plus<float>,       \
      float)                                                                                       \
    X("div-list", plain_list<2>, BinaryOpListAlphaFunctor<bf16, 2, 2, 0>, std::divides<float>,     \
      float)                                                                                       \
    X("square-root", plain_list<2>, UnaryOpFunctor<bf16, 2, 1, 1>, Sqrt<float>)                    \
    X("lerp", plain_list<2>, TernaryOpScalarFunctor<float, 2, 2, 0>, LerpFunctor<float>, float)    \
    X("addcmul", plain_list<3>, PointwiseOpScalarFunctor<bf16, 3, 3, 0>, std::multiplies<float>,   \
      float)                                                                                       \
    X("addcdiv", plain_list<3>, PointwiseOpScalarFunctor<float, 3, 3, 0>, std::divides<float>,     \
      float)                                                                                       \
    X("addcdiv-scalars", list_with_scalars<3>, PointwiseOpScalarListFunctor<float, 3, 3, 0>,       \
      std::divides<float>)

/* The other kernels' names are the same in both layouts, so this tells the twins apart. */
template <int> __global__ void layout()
{
}

#define INSTANCE(name, ...) (void *)multi_tensor_apply_kernel<__VA_ARGS__>,
void *instances[] = {OPERATIONS(INSTANCE)(void *) layout<SCALE>};
