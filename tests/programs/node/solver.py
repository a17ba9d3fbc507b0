"""A solver on persistent requests, of which one rank also writes to a file. Usage: solver.py RANK PATH"""
import sys
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
outgoing, incoming = bytearray(64), bytearray(64)
requests = [world.Send_init(outgoing, (world.rank + 1) % world.size),
            world.Recv_init(incoming, (world.rank - 1) % world.size)]


def write_solution(file):
    file.write(b"solution\n")  # WRITES


def advance():
    MPI.Prequest.Startall(requests)
    MPI.Request.Waitall(requests)
    time.sleep(0.01)


writes = sys.argv[1] in (str(world.rank), "all")
solution = open(sys.argv[2], "ab", buffering=0) if writes else None
world.Barrier()
print("running", flush=True)
while True:
    advance()
    if writes:
        write_solution(solution)
