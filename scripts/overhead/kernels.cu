/* A hundred small kernels, and one that the `pytorch` policy takes for ATen's softmax. */

namespace aten
{
struct SoftMaxForwardEpilogue;

/* One thread does the whole row, so that a variant wins. */
template <int WIDTH, typename In, typename Sum, typename Out, typename Epilogue>
__global__ void cunn_SoftMaxForward(Out *out, const In *in, int n)
{
#ifdef KTUNE_SIM
    sim_spend(100000);
#endif
    if (threadIdx.x)
        return;
    in += blockIdx.x * n;
    out += blockIdx.x * n;
    Sum sum = 0;
    for (int i = 0; i < n; i++)
        sum += expf(in[i]);
    for (int i = 0; i < n; i++)
        out[i] = expf(in[i]) / sum;
}

template __global__ void
cunn_SoftMaxForward<4, float, float, float, SoftMaxForwardEpilogue>(float *, const float *, int);
} // namespace aten

#define AXPY(name)                                                                                 \
    extern "C" __global__ void name(float *y, const float *x, int n, float a)                      \
    {                                                                                              \
        int i = blockIdx.x * blockDim.x + threadIdx.x;                                             \
        if (i < n)                                                                                 \
            y[i] += a * x[i];                                                                      \
    }

/* clang-format off */
#define TEN(stem) \
    AXPY(stem##0) AXPY(stem##1) AXPY(stem##2) AXPY(stem##3) AXPY(stem##4) \
    AXPY(stem##5) AXPY(stem##6) AXPY(stem##7) AXPY(stem##8) AXPY(stem##9)

TEN(ruled_)
TEN(plain_) TEN(plain_1) TEN(plain_2) TEN(plain_3) TEN(plain_4)
TEN(plain_5) TEN(plain_6) TEN(plain_7) TEN(plain_8)
