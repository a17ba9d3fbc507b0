#!/bin/bash
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --no-kill

hangdog run --on-hang restart --spare-nodes 1 --max-silence 30m -- srun --mpi=pmix gmx_mpi mdrun -ntomp 1
