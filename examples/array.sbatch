#!/bin/bash
#SBATCH --array=1-3
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=1-00:00:00

set -euo pipefail
module load hangdog

# Work on scratch, and bring the results home however the job ends.
results=$PWD/results/$SLURM_ARRAY_TASK_ID
work=$(mktemp -d -p "$SCRATCH")
trap 'mkdir -p "$results" && cp -a "$work/." "$results" && rm -rf "$work"' EXIT
cp solver "case$SLURM_ARRAY_TASK_ID.ini" "$work"
cd "$work"

hangdog run -- srun ./solver "case$SLURM_ARRAY_TASK_ID.ini" 2>&1 | tee solver.log >/dev/null
echo "case $SLURM_ARRAY_TASK_ID is solved"
