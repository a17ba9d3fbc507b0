"""Each kind of wait that the gate knows, twice. Usage: waits.py KIND [SECONDS]

Without SECONDS nothing ever ends the wait. With it, something does after that time, and the program prints "done".
"""
import ctypes
import fcntl
import mmap
import multiprocessing
import os
import select
import signal
import socket
import struct
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

libc = ctypes.CDLL(None)
healthy = len(sys.argv) > 2
seconds = int(sys.argv[2]) if healthy else None


def stick():
    threading.Event().wait()


def in_child(work):
    if (pid := os.fork()) == 0:
        work()
        os._exit(0)
    return pid


def later(act):
    """A child that acts in the end, or is stuck itself."""
    return in_child(lambda: (time.sleep(seconds), act()) if healthy else stick())


def mutex():
    lock = ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(lock)
    signal.signal(signal.SIGUSR1, print)
    if healthy:
        threading.Timer(seconds, libc.pthread_mutex_unlock, [lock]).start()
    libc.pthread_mutex_lock(lock)


def condition():
    threading.Event().wait(seconds)


def join():
    thread = ctypes.c_ulong()
    work = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: condition())
    libc.pthread_create(ctypes.byref(thread), None, work, None)
    libc.pthread_join(thread, None)


def child():
    pid = later(int)
    signal.signal(signal.SIGHUP, print)
    os.waitpid(pid, 0)


def pidfd():
    select.select([os.pidfd_open(later(int))], [], [])


def pipe():
    reading, writing = os.pipe()
    later(lambda: os.write(writing, b"x"))
    os.read(reading, 1)


def socket_pair():
    ours, theirs = socket.socketpair()
    in_child(lambda: (ours.close(), theirs.recv(1)))
    ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", seconds or 0, 0))
    with suppress(BlockingIOError):
        ours.recv(1)


def eventfd():
    event = os.eventfd(0)
    later(lambda: os.eventfd_write(event, 1))
    os.eventfd_read(event)


def shared_semaphore():
    semaphore = (ctypes.c_char * 32).from_buffer(mmap.mmap(-1, 32))
    libc.sem_init(semaphore, 1, 0)
    later(lambda: libc.sem_post(semaphore))
    libc.sem_wait(semaphore)


def file_lock():
    name = f"lock{os.getpid()}"
    held, wanted = open(name, "w"), open(name, "w")
    fcntl.flock(held, fcntl.LOCK_EX)
    later(lambda: fcntl.flock(held, fcntl.LOCK_UN))
    fcntl.flock(wanted, fcntl.LOCK_EX)


def lock_of_a_description():
    def lock(file, kind):
        fcntl.fcntl(file, fcntl.F_OFD_SETLKW, struct.pack("hhqqi4x", kind, 0, 0, 0, 0))
    name = f"lock{os.getpid()}"
    held, wanted = open(name, "w"), open(name, "w")
    lock(held, fcntl.F_WRLCK)
    later(lambda: lock(held, fcntl.F_UNLCK))
    lock(wanted, fcntl.F_WRLCK)


def alarm():
    if healthy:
        signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
        signal.alarm(seconds)
    stuck = in_child(stick)
    with suppress(ZeroDivisionError):
        os.wait()
    os.kill(stuck, signal.SIGKILL)


def unhandled_alarm():
    os.waitpid(in_child(lambda: (signal.alarm(seconds or 600), healthy or signal.alarm(0), stick())), 0)


def task(number):
    if number == 0:
        condition()


def pool(method="fork"):
    with multiprocessing.get_context(method).Pool(3) as workers:
        workers.map(task, range(3))


def spawned_pool():
    pool("spawn")


def served_pool():
    pool("forkserver")


def executor():
    with ProcessPoolExecutor(2) as workers:
        list(workers.map(task, range(3)))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("done")
