#!/bin/bash
# The whole acceptance, with reports and a bundle. Arguments go to accept.
#SBATCH --job-name=shakedown-acceptance
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
# The job goes on when one of its nodes dies.
#SBATCH --no-kill
#SBATCH --time=02:30:00
#SBATCH --output=%x-%j.out
# Five minutes before the time limit, accept stops measuring and reports what it has.
#SBATCH --signal=B:TERM@300

# Slurm runs a copy of this file, so it is asked where the original lies. Elsewhere, the PATH must do.
template=$(squeue -hj "$SLURM_JOB_ID" -o %o 2>/dev/null)
PATH=$(dirname "${BASH_SOURCE[0]}")/..:$(dirname "${template%%.sbatch*}")/..:$PATH
exec shakedown-run accept "$@"
