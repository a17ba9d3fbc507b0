"""Hangs through mpi4py, for three ranks. The first argument names the case."""
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD


def both_receive():
    world.send("hello", dest=(world.rank + 1) % world.size, tag=1)
    world.recv(tag=1)
    if world.rank > 0:
        world.recv(source=3 - world.rank)  # at:both_receive
    world.Barrier()


def only_one_gathers():
    if world.rank == 0:
        world.gather("statistics")  # at:only_one_gathers
    world.Barrier()


def exception():
    if world.rank == 2:
        raise ValueError("no such mesh")
    world.Barrier()


globals()[sys.argv[1]]()
