/* One thread's share of a matrix row, in registers, moved in 16-byte accesses. */
#ifndef KTUNE_KERNELS_ROW_CUH
#define KTUNE_KERNELS_ROW_CUH

#include "pack.cuh"
#include "team.cuh"

/* The most threads that a multiprocessor holds. The compiler ignores a launch bound above it. */
#if __CUDA_ARCH__ == 750
constexpr int RESIDENT_THREADS = 1024;
#elif (__CUDA_ARCH__ > 800 && __CUDA_ARCH__ < 900) || __CUDA_ARCH__ >= 1100
constexpr int RESIDENT_THREADS = 1536;
#else
constexpr int RESIDENT_THREADS = 2048;
#endif

/* Neighbouring elements as floats, whatever the matrix holds. */
template <int COUNT> struct floats {
    static constexpr int count = COUNT;
    float values[COUNT];
};

/* Where they are: in the row, and among the thread's packs or past the last of them. */
struct spot {
    int column;
    int pack;
};

/* Sixteen bytes of elements, in the matrix's own format. */
template <typename T> struct row_pack {
    static constexpr int WIDTH = 16 / sizeof(T);
    uint4 words;

    __device__ __forceinline__ floats<WIDTH> unpack() const
    {
        pack<T, WIDTH> elements;
        memcpy(&elements, &words, sizeof words);
        floats<WIDTH> result;
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            result.values[i] = (float)elements.values[i];
        return result;
    }

    /* From an address of any alignment. */
    static __device__ __forceinline__ row_pack gather(const T *from)
    {
        pack<T, WIDTH> elements;
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            elements.values[i] = from[i];
        row_pack result;
        memcpy(&result.words, &elements, sizeof elements);
        return result;
    }

    /* Keeps the compiler from holding the unpacked floats, which need twice the registers. */
    __device__ __forceinline__ void keep_packed()
    {
        if constexpr (sizeof(T) < sizeof(float))
            asm volatile("" : "+r"(words.x), "+r"(words.y), "+r"(words.z), "+r"(words.w));
    }
};

template <typename T> __device__ __forceinline__ bool is_pack_aligned(const T *address)
{
    return (unsigned long long)address % 16 == 0;
}

/* A thread holds PACKS packs. If the team's hold the whole row, it is read once however many passes
 * a kernel makes; a STREAMED row may be longer, and is read twice. Unless RAGGED, every row of
 * every operand starts and ends at a multiple of 16 bytes. */
template <typename T, int LANES, int ROWS, int CLUSTER, int PACKS, bool RAGGED, bool STREAMED>
class row
{
  public:
    using element = T;
    using threads = team<LANES, ROWS, CLUSTER>;
    static constexpr int WIDTH = row_pack<T>::WIDTH;
    static constexpr int PACKS_HELD = PACKS;
    static constexpr bool IS_WHOLE_IN_CLUSTER = CLUSTER > 1 && !RAGGED && !STREAMED;

    /* A launch bound that leaves a thread its packs and that many more registers. */
    static __host__ __device__ constexpr int resident_blocks(int more_registers)
    {
        int blocks =
            65536 / (threads::BLOCK * (4 * PACKS + more_registers + 8 * (RAGGED + STREAMED)));
        int most = RESIDENT_THREADS / threads::BLOCK < 16 ? RESIDENT_THREADS / threads::BLOCK : 16;
        return blocks < 1 ? 1 : blocks > most ? most : blocks;
    }

    /* Packs are cut where the anchor's are aligned. Threads past the last row hold nothing, but
     * must still combine. */
    __device__ __forceinline__ row(const T *matrix, const T *anchor, int rows, int columns)
        : start(threads::row() * columns), in(matrix + start)
    {
        int length = ROWS == 1 || threads::row() < rows ? columns : 0;
        head =
            RAGGED ? min(int(-(unsigned long long)(anchor + start) % 16 / sizeof(T)), length) : 0;
        pack_count = unsigned(length - head) / WIDTH;
        loose_count = RAGGED ? length - pack_count * WIDTH : 0;
    }

    /* The summary of the whole row. The summary's type makes one from what the thread holds, with
     * of(row), and has merge() for those of a streamed row. */
    template <typename summary> __device__ __forceinline__ summary summarize()
    {
        threads::assemble();
        load();
        summary own = summary::of(*this);
        while (STREAMED && first + TILE < pack_count) {
            first += TILE;
            load();
            own = own.merge(summary::of(*this));
        }
        return threads::combine(own);
    }

    /* In place of summarize, for a kernel that only writes. */
    __device__ __forceinline__ void skip_summary()
    {
        first = STREAMED ? max(pack_count - 1, 0) / TILE * TILE : 0;
        load();
    }

    /* Calls visit(spot) for the packs that the thread is to hold. */
    template <typename visitor> __device__ __forceinline__ void each_spot(visitor visit) const
    {
#pragma unroll
        for (int i = 0; i < PACKS; i++)
            if (has_pack(i))
                visit(spot{pack_column(i), i});
    }

    /* Calls visit(floats, spot) on all that the thread holds. */
    template <typename visitor> __device__ __forceinline__ void each(visitor visit)
    {
#pragma unroll
        for (int i = 0; i < PACKS; i++) {
            packs[i].keep_packed();
            if (has_pack(i))
                visit(packs[i].unpack(), spot{pack_column(i), i});
        }
#pragma unroll
        for (int i = 0; i < LOOSE; i++)
            if (has_loose(i))
                visit(floats<1>{(float)loose[i]}, spot{loose_column(i), PACKS});
    }

    /* Writes what map(floats &, spot) leaves. A streamed row goes backwards, since its end is
     * still in registers and what came before that is the likeliest to be in the cache. */
    template <typename mapper> __device__ __forceinline__ void write(T *matrix, mapper map)
    {
        for (;;) {
            each([&](auto part, spot at) {
                map(part, at);
                pack<T, part.count> elements;
#pragma unroll
                for (int i = 0; i < part.count; i++)
                    elements.values[i] = (T)part.values[i];
                pack_store(matrix + start + at.column, elements);
            });
            if (!STREAMED || first == 0)
                return;
            first -= TILE;
            load();
        }
    }

    /* Elements of a vector that all rows share and nobody writes. */
    template <int COUNT>
    static __device__ __forceinline__ floats<COUNT> shared_by_rows(const T *__restrict__ from)
    {
        if constexpr (COUNT == 1)
            return {(float)*from};
        else if (RAGGED && !is_pack_aligned(from))
            return row_pack<T>::gather(from).unpack();
        else
            return row_pack<T>{__ldg((const uint4 *)from)}.unpack();
    }

  private:
    static constexpr int TILE = threads::SIZE * PACKS;
    /* The elements before the first pack and after the last are held one by one. */
    static constexpr int LOOSE = RAGGED ? (2 * WIDTH - 2 + threads::SIZE - 1) / threads::SIZE : 0;

    const long long start;
    const T *const in;
    int head;
    int pack_count;
    int loose_count;
    int first = 0; /* The first of the packs that the team holds. */
    row_pack<T> packs[PACKS];
    T loose[LOOSE + 1];

    /* Packs alternate between the threads, so that a warp's accesses coalesce. */
    __device__ __forceinline__ bool has_pack(int i) const
    {
        return i * threads::SIZE < pack_count - first - threads::rank();
    }

    __device__ __forceinline__ int pack_column(int i) const
    {
        return head + (first + threads::rank()) * WIDTH + i * threads::SIZE * WIDTH;
    }

    __device__ __forceinline__ bool has_loose(int i) const
    {
        return first == 0 && i * threads::SIZE + threads::rank() < loose_count;
    }

    __device__ __forceinline__ int loose_column(int i) const
    {
        int place = i * threads::SIZE + threads::rank();
        return place < head ? place : place + pack_count * WIDTH;
    }

    /* The row passes the L1 cache by, which leaves that to what all rows share. */
    __device__ __forceinline__ void load()
    {
        const T *own = in + pack_column(0);
        if (!RAGGED || is_pack_aligned(own)) {
#pragma unroll
            for (int i = 0; i < PACKS; i++)
                packs[i].words =
                    has_pack(i) ? __ldcg((const uint4 *)own + i * threads::SIZE) : uint4{};
        } else {
#pragma unroll
            for (int i = 0; i < PACKS; i++)
                packs[i] = has_pack(i) ? row_pack<T>::gather(own + i * threads::SIZE * WIDTH)
                                       : row_pack<T>{};
        }
#pragma unroll
        for (int i = 0; i < LOOSE; i++)
            if (has_loose(i))
                loose[i] = in[loose_column(i)];
    }
};

#endif
