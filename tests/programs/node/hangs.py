"""Ways for Python to hang. Usage: hangs.py CASE"""
import ctypes
import multiprocessing
import socket
import subprocess
import sys
import threading


def undrained_child():
    child = subprocess.Popen(["seq", "1000000"], stdout=subprocess.PIPE)
    child.wait()  # UNDRAINED_CHILD


def worker_raises():
    done = threading.Event()
    threading.Thread(target=lambda: (1 / 0, done.set())).start()
    done.wait()  # WORKER_RAISES


def silent_server():
    socket.create_connection(("127.0.0.1", int(sys.argv[2]))).recv(1)  # SILENT_SERVER


def eat(megabytes):
    return len(b"x" * (megabytes << 20))


def killed_worker():
    with multiprocessing.Pool(2) as pool:
        pool.map(eat, [1, 1000])  # KILLED_WORKER


def corrupt_heap():
    ctypes.memset(id(corrupt_heap.__code__) + 16, 0xff, 160)
    ctypes.CDLL(None).sleep(1000)


globals()[sys.argv[1]]()
