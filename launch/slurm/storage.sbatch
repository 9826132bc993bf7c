#!/bin/bash
# Checkpoints, reads and small files. Arguments go to storage_check, which needs --directory.
#SBATCH --job-name=shakedown-storage
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --time=02:00:00
#SBATCH --output=%x-%j.out

# Slurm runs a copy of this file, so it is asked where the original lies. Elsewhere, the PATH must do.
template=$(squeue -hj "$SLURM_JOB_ID" -o %o 2>/dev/null)
PATH=$(dirname "${BASH_SOURCE[0]}")/..:$(dirname "${template%%.sbatch*}")/..:$PATH
exec shakedown-run storage_check "$@"
