"""What ranks keep beside their work. Usage: beside.py CASE. All but `own_reduction` end in a deadlock."""
import array
import os
import signal
import socket
import sys
import threading
import time

case = sys.argv[1]
if case == "idle_child":
    signal.signal(signal.SIGUSR1, print)
    ours, theirs = socket.socketpair()
    if os.fork() == 0:
        ours.close()
        theirs.recv(1)
        os._exit(0)
    theirs.close()

from mpi4py import MPI  # noqa: E402

world = MPI.COMM_WORLD
world.Barrier()
if case == "progress_bar":
    import tqdm
    tqdm.tqdm.monitor_interval = 0.2
    bar = tqdm.tqdm(total=10)
if case == "own_timer":
    threading.Timer(6, lambda: (print("gave up", flush=True), os._exit(0))).start()
if case == "own_reduction":
    slow = MPI.Op.Create(lambda *_: any(time.time() > end for end in [time.time() + 4] for _ in iter(int, 1)), True)
    world.Reduce(array.array("i", [1]), array.array("i", [1]), op=slow)
    world.Barrier()
    sys.exit()
world.recv(source=1 - world.rank)
