"""A flow solver in the manner of PyFR: each rank drives one GPU, and trades its boundary with its neighbours.

Usage: flow.py GPUS_A_NODE. It runs until the file `stop` appears.
"""
import ctypes
import os
import sys
import time

from mpi4py import MPI

cuda = ctypes.CDLL("libcuda.so.1")
world = MPI.COMM_WORLD


def run_kernels():
    time.sleep(0.02)
    cuda.cuCtxSynchronize()  # HERE


def trade_boundaries():
    inner, outer = bytearray(64), bytearray(64)
    MPI.Request.Waitall([world.Irecv(outer, (world.rank - 1) % world.size),
                         world.Isend(inner, (world.rank + 1) % world.size)])


def advance():
    for step in range(sys.maxsize):
        run_kernels()
        trade_boundaries()
        if world.bcast(os.path.exists("stop")):
            break
        if world.rank == 0 and step % 10 == 0:
            print("step", step, flush=True)


cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), world.rank % int(sys.argv[1]))
advance()
