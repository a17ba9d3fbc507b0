#!/bin/bash
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=2
#SBATCH --time=1-00:00:00

hangdog run -- srun --mpi=pmix ./solver case.ini
