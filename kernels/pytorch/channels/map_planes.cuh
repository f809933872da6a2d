/* An elementwise formula on contiguous planes, each of which has its own factors. */
#ifndef KTUNE_KERNELS_PYTORCH_CHANNELS_MAP_PLANES_CUH
#define KTUNE_KERNELS_PYTORCH_CHANNELS_MAP_PLANES_CUH

#include "../../block_order.cuh"
#include "divider.cuh"
#include "elements.cuh"

/* Planes are numbered in two dimensions, such as channel and image. */
struct plane_shape {
    unsigned count; /* Of all elements. */
    unsigned plane;
    unsigned inner_planes;
};

/* A thread takes PACKS packs of WIDTH elements, and a plane is no shorter than a pack. If RAGGED, a
 * pack may reach into the next plane. The output may be one of the inputs. */
template <typename T, int WIDTH, bool RAGGED, int PACKS> struct plane_map {
    using element = T;
    static constexpr int BLOCK = 256;

    /* factors_of(inner, outer) gives a plane's factors as a plain struct. The formula
     * takes those and an element of each input. */
    template <typename reader, typename formula, typename... inputs>
    static __device__ __forceinline__ void apply(plane_shape shape, reader factors_of,
                                                 formula result, T *out, const inputs *...in)
    {
        compute(shape, factors_of, result, out, load(in, shape.count)...);
    }

  private:
    static constexpr unsigned SPAN = BLOCK * PACKS * WIDTH;

    struct share {
        elements<T, WIDTH> packs[PACKS];
    };

    static __device__ __forceinline__ unsigned offset(int pack)
    {
        return block_from_end() * SPAN + (pack * BLOCK + threadIdx.x) * WIDTH;
    }

    /* Threads past the end read the last pack, so that no load waits for a branch. */
    static __device__ __forceinline__ share load(const T *in, unsigned count)
    {
        share loaded;
#pragma unroll
        for (int pack = 0; pack < PACKS; pack++)
            loaded.packs[pack] = elements_at<WIDTH>(in + min(offset(pack), count - WIDTH));
        return loaded;
    }

    template <typename reader, typename formula, typename... shares>
    static __device__ __forceinline__ void compute(plane_shape shape, reader factors_of,
                                                   formula result, T *out, const shares &...in)
    {
        /* Those of the block's planes are fetched while the elements arrive. */
        __shared__ decltype(factors_of(0, 0)) factors[BLOCK * PACKS + 1];
        divider by_plane(shape.plane);
        unsigned first = by_plane.divide(block_from_end() * SPAN).quotient;
        unsigned last =
            by_plane.divide(min((block_from_end() + 1) * SPAN, shape.count) - 1).quotient;
#pragma unroll 1
        for (unsigned plane = first + threadIdx.x; plane <= last; plane += BLOCK)
            factors[plane - first] =
                factors_of(plane % shape.inner_planes, plane / shape.inner_planes);
        __syncthreads();

#pragma unroll
        for (int number = 0; number < PACKS; number++) {
            if (offset(number) >= shape.count)
                return;
            division where = by_plane.divide(offset(number));
            unsigned left = RAGGED ? shape.plane - where.remainder : WIDTH;
            auto own = factors[where.quotient - first];
            auto next = factors[where.quotient - first + (left < WIDTH)];
            pack<T, WIDTH> results;
#pragma unroll
            for (int part = 0; part < WIDTH; part++) {
                float early = result(own, in.packs[number][part]...);
                float late = result(next, in.packs[number][part]...);
                results.values[part] = rounded<T>(part < left ? early : late);
            }
            pack_store(out + offset(number), results);
        }
    }
};

#endif
