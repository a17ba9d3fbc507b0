"""Waits in two threads, or does what its argument names. Tests find lines by the comments on them."""
import ctypes
import sys
import threading
import time


class Wärme:
    def __init__(self, lock):
        self.löse(lock)  # constructor

    def löse(self, lock):
        lock.acquire()  # acquire


def steps(way):
    yield sorted(
        [1, 2],
        key=lambda _: act(way),  # key
    )


def corrupt():
    code = id(act.__code__)
    for offset in range(96, 144, 8):
        ctypes.c_uint64.from_address(code + offset).value = code if offset % 16 else 0xDEADBEEF


def descend(depth):
    return descend(depth - 1) if depth else time.sleep(3600)


def act(way):
    if way == "corrupt":
        corrupt()
    print("ready", flush=True)
    while way == "spin": pass  # noqa: E701  # spin
    if way == "deep":
        sys.setrecursionlimit(200_000)
        descend(100_000)
    time.sleep(3600)  # sleep


def main():
    lock = threading.Lock()
    lock.acquire()
    threading.Thread(target=Wärme, args=(lock,), daemon=True).start()
    for _ in steps(sys.argv[1]):  # main
        pass


main()
