#!/bin/bash
# The three training sweeps, or the mode that is named first. Arguments go to train_scaling.
#SBATCH --job-name=shakedown-training
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --time=00:30:00
#SBATCH --output=%x-%j.out

# Slurm runs a copy of this file, so it is asked where the original lies. Elsewhere, the PATH must do.
template=$(squeue -hj "$SLURM_JOB_ID" -o %o 2>/dev/null)
PATH=$(dirname "${BASH_SOURCE[0]}")/..:$(dirname "${template%%.sbatch*}")/..:$PATH
[[ ${1--} != -* ]] || set -- concurrency,batch,parallel "$@"
exec shakedown-run train_scaling "$@"
