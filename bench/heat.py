"""Heat in a ring, with one of the campaign's faults in it: FAULT, on FAULT_RANK, after FAULT_AFTER seconds."""
import os
import signal
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
world.Barrier()
due = time.monotonic() + float(os.environ["FAULT_AFTER"])
fault = os.environ["FAULT"] if world.rank == int(os.environ["FAULT_RANK"]) else ""


def strikes(name: str) -> bool:
    if name != fault or time.monotonic() < due:
        return False
    open("injected", "a").close()
    return True


def relax(cells: list[float]) -> list[float]:
    if strikes("stop"):
        signal.raise_signal(signal.SIGSTOP)  # here: stop
    residual = 1.0 if strikes("endless-loop") else 0.0
    while residual > 1e-9:  # here: endless-loop
        residual = 1 + residual % 7  # here: endless-loop
    if strikes("blocked-write"):
        os.write(os.pipe()[1], bytes(1 << 20))  # here: blocked-write
    return [(left + right) / 2 for left, right in zip(cells, cells[2:] + cells[:2])]


cells = [float(world.rank)] * 2000
for step in range(100_000):
    sending = world.isend(cells[-1], (world.rank + 1) % world.size)
    cells[0] = world.recv(source=(world.rank - 1) % world.size)
    sending.wait()
    cells = relax(cells)
    if not strikes("skipped-collective"):
        world.Allreduce(MPI.IN_PLACE, [bytearray(8), MPI.DOUBLE])
    if world.rank == 0 and step % 100 == 0:
        print("step", step, flush=True)
