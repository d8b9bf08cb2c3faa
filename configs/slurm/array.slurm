#!/bin/bash
# One scan of a series per task, on one GPU. For 180 scans, at most 16 at a time:
#   sbatch --array=0-179%16 array.slurm job.json --list scans.txt --output results
#SBATCH --job-name=ptycho-dm
#SBATCH --ntasks=1
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -eo pipefail

# Put the program on PATH here, as with: module load ptycho-dm

exec ptycho-dm-requeue ptycho-dm series "$@" --index "${SLURM_ARRAY_TASK_ID:?submit this script with sbatch --array}"
