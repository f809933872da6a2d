/* The threads that share one channel: its plane in every image of a batch. */
#ifndef KTUNE_KERNELS_PYTORCH_CHANNELS_CHANNEL_CUH
#define KTUNE_KERNELS_PYTORCH_CHANNELS_CHANNEL_CUH

#include "../../team.cuh"
#include "divider.cuh"
#include "elements.cuh"

/* Laid out as ATen's accessor of three dimensions. Strides count elements, and no
 * offset reaches 2^31. */
template <typename T> struct planes {
    T *data;
    int images, channels, plane;
    int image_stride, channel_stride, element_stride;
};

/* A thread sums a few dozen elements in float, and all beyond that is summed in double. */
struct two_sums {
    double first;
    double second;

    static __device__ __forceinline__ two_sums none()
    {
        return {};
    }

    __device__ __forceinline__ two_sums across(int lanes) const
    {
        return {reduce_warp<reduce_sum>(first, lanes), reduce_warp<reduce_sum>(second, lanes)};
    }
};

/* In each step, a thread takes PACKS aligned packs of WIDTH elements. If RAGGED, a plane may start
 * and end within a pack. The whole pack is then read, but only the plane's part is used or written.
 * All operands must be equally far from alignment in each plane. */
template <typename T, int PACK_WIDTH, bool RAGGED, int LANES, int ROWS, int CLUSTER> class channel
{
  public:
    using element = T;
    using threads = team<LANES, ROWS, CLUSTER>;
    static constexpr int WIDTH = PACK_WIDTH;
    static constexpr int PACKS = 4;
    static constexpr int RESIDENT_BLOCKS = 1024 / threads::BLOCK;

    /* Where a pack is. `parts` has a bit for each of its elements that is in the plane. */
    struct place {
        unsigned image;
        int column;
        unsigned parts;
    };

    struct step_places {
        place packs[PACKS];

        __device__ __forceinline__ int count() const
        {
            int total = 0;
#pragma unroll
            for (place at : packs)
                total += RAGGED ? __popc(at.parts) : at.parts ? WIDTH : 0;
            return total;
        }

        /* Calls visit(pack, part) for each element. */
        template <typename visitor> __device__ __forceinline__ void each(visitor visit) const
        {
#pragma unroll
            for (int pack = 0; pack < PACKS; pack++)
#pragma unroll
                for (int part = 0; part < WIDTH; part++)
                    if (RAGGED ? packs[pack].parts >> part & 1 : packs[pack].parts)
                        visit(pack, part);
        }
    };

    struct share {
        elements<T, WIDTH> packs[PACKS];
    };

    /* Threads past the last channel have no steps, but must still combine. */
    __device__ __forceinline__ explicit channel(const planes<const T> &anchor)
        : anchor(anchor), packs_in_plane((anchor.plane + (RAGGED ? 2 * WIDTH - 2u : 0)) / WIDTH),
          pack_count(exists() ? anchor.images * packs_in_plane.divisor : 0)
    {
        threads::assemble();
    }

    static __device__ __forceinline__ unsigned index()
    {
        return threads::row();
    }

    /* A matrix of any size as one image, whose channels are the rows. Only this team's is valid. */
    static __device__ __forceinline__ planes<const T> row_of(const T *matrix, int rows, int columns)
    {
        return {matrix + threads::row() * columns, 1, rows, columns, 0, 0, 1};
    }

    __device__ __forceinline__ bool exists() const
    {
        return ROWS == 1 || index() < anchor.channels;
    }

    /* True for one of the channel's threads. */
    __device__ __forceinline__ bool is_first() const
    {
        return threads::rank() == 0 && exists();
    }

    __device__ __forceinline__ int steps() const
    {
        return (pack_count + PACKS * threads::SIZE - 1) / (PACKS * threads::SIZE);
    }

    __device__ __forceinline__ float first_element() const
    {
        return exists() ? (float)*address(anchor, {}) : 0;
    }

    __device__ __forceinline__ step_places locate(int step) const
    {
        step_places all;
#pragma unroll
        for (int pack = 0; pack < PACKS; pack++)
            all.packs[pack] =
                place_of(unsigned(step * PACKS + pack) * threads::SIZE + threads::rank());
        return all;
    }

    /* Even packs without parts are read, so that no load waits for a branch. */
    static __device__ __forceinline__ share load(const planes<const T> &tensor,
                                                 const step_places &all)
    {
        share loaded;
#pragma unroll
        for (int pack = 0; pack < PACKS; pack++)
            loaded.packs[pack] = elements_at<WIDTH>(address(tensor, all.packs[pack]));
        return loaded;
    }

    /* Stores result(pack, part) for each element. */
    template <typename formula>
    static __device__ __forceinline__ void store(const planes<T> &tensor, const step_places &all,
                                                 formula result)
    {
#pragma unroll
        for (int number = 0; number < PACKS; number++) {
            place at = all.packs[number];
            if (!at.parts)
                continue;
            T results[WIDTH];
#pragma unroll
            for (int part = 0; part < WIDTH; part++)
                results[part] = T(result(number, part));
            store_parts<WIDTH>(address(tensor, at), results, at.parts);
        }
    }

  private:
    static constexpr unsigned WHOLE = (1u << WIDTH) - 1;

    const planes<const T> anchor;
    const divider packs_in_plane;
    const unsigned pack_count;

    /* A number for which the channel has no elements gets the place of a pack that has some. */
    __device__ __forceinline__ place place_of(unsigned number) const
    {
        division where = packs_in_plane.divide(min(number, pack_count - 1));
        place at = {where.quotient, int(where.remainder * WIDTH), number < pack_count ? WHOLE : 0};
        if constexpr (RAGGED) {
            unsigned start = (unsigned long long)anchor.data / sizeof(T);
            at.column -= (start + offset(anchor, at.image)) % WIDTH;
            at.parts =
                at.parts << max(-at.column, 0) & WHOLE >> max(at.column + WIDTH - anchor.plane, 0);
            if (at.column >= anchor.plane)
                at.column -= WIDTH;
        }
        return at;
    }

    template <typename U>
    static __device__ __forceinline__ unsigned offset(const planes<U> &tensor, unsigned image)
    {
        return index() * tensor.channel_stride + image * tensor.image_stride;
    }

    template <typename U>
    static __device__ __forceinline__ U *address(const planes<U> &tensor, place at)
    {
        return tensor.data + int(offset(tensor, at.image) + at.column);
    }

    /* Goes by halves, so that the end of a plane takes few accesses. */
    template <int COUNT>
    static __device__ __forceinline__ void store_parts(T *to, const T *values, unsigned parts)
    {
        constexpr unsigned ALL = (1u << COUNT) - 1;
        if (!RAGGED || (parts & ALL) == ALL) {
            pack<T, COUNT> packed;
            memcpy(&packed, values, sizeof packed);
            pack_store(to, packed);
        } else if constexpr (COUNT > 1) {
            if (COUNT > 2 && !(parts & ALL))
                return;
            store_parts<COUNT / 2>(to, values, parts);
            store_parts<COUNT / 2>(to + COUNT / 2, values + COUNT / 2, parts >> COUNT / 2);
        }
    }
};

#endif
