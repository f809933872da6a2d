/* usage: mpirun stress-rank KEYS. The ranks meet each key together, with a collective after every
 * launch. After the first they must all run the winner. */
#include "tests/stress/app/lane.h"

#include <stdlib.h>

/* Only `make stress` installs Open MPI, and the other tools read this file too. */
#if __has_include(<mpi/mpi.h>)
#include <mpi/mpi.h>

#define LAUNCHES 3

static int count_winners(const struct lane *lane)
{
    int winners = lane_finish(lane) == MARK_WINNER;
    MPI_Allreduce(MPI_IN_PLACE, &winners, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return winners;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    struct lane lane = lane_new();
    struct code code = lane_load();
    MPI_Barrier(MPI_COMM_WORLD);
    for (int tag = 0; argc == 2 && tag < strtol(argv[1], NULL, 10); tag++) {
        for (int launch = 0; launch < LAUNCHES; launch++) {
            lane_launch(&lane, code, tag);
            int winners = count_winners(&lane);
            if (launch > 0 && winners != ranks)
                errx(1, "%d of %d ranks ran the winner of key %d", winners, ranks, tag);
        }
    }
    return MPI_Finalize();
}
#endif
