/* An MPI job whose ranks take 20 steps together. The rank given as its argument is slow: on the host, or with a second
   argument on the device. Rank 4 only takes part in the barriers. */
#include "common.h"

/* Open MPI's, so that its headers need not be installed. */
extern char ompi_mpi_comm_world;
int MPI_Init(int *, char ***), MPI_Comm_rank(void *, int *), MPI_Barrier(void *), MPI_Finalize(void);

static void CL_CALLBACK work(void *milliseconds) { usleep(1000 * *(int *)milliseconds); }

int main(int count, char **words) {
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(&ompi_mpi_comm_world, &rank);
    const int is_slow = rank == atoi(words[1]), is_on_device = count > 2;
    struct gpu gpu = {0};
    if (rank < 4) gpu = open_gpu(0);
    for (int step = 0; step < 20; step++) {
        MPI_Barrier(&ompi_mpi_comm_world);
        if (rank == 4) continue;
        /* It sleeps, so that its length does not depend on how many ranks share a core. */
        int milliseconds = is_slow && is_on_device ? 70 : 30;
        if (is_slow && !is_on_device) usleep(60000);
        CHECK(clEnqueueNativeKernel(gpu.queue, work, &milliseconds, sizeof milliseconds, 0, NULL, NULL, 0, NULL, NULL));
        first_int(&gpu);
    }
    MPI_Finalize();
}
