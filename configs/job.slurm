#!/bin/bash
# Submit with: sbatch job.slurm cluster.json
#SBATCH --job-name=ptycho-dm
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
set -euo pipefail

# Load the modules that the program was built with here, and put build/bin on PATH.

# One rank per GPU. Open MPI would bind each rank to one core, and so starve the threads that decode its frames.
exec mpirun --bind-to none ptycho-dm reconstruct "$1"

# Or, where srun starts MPI programs:
#   exec srun --mpi=pmix --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" ptycho-dm reconstruct "$1"
