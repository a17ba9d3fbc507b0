#!/usr/bin/python3
"""Waits of Python's own library. The arguments are those of parts.h."""
import multiprocessing
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

WAIT, WAKER, SILENCE, _, SECONDS, STATUS = sys.argv[1:]
TIMEOUT = float(SECONDS) if WAKER == "timeout" else None
FORKING = multiprocessing.get_context("fork")
WaitAndWake = tuple[Callable[[], object], Callable[[], object]]


def stay_silent() -> None:
    end = time.monotonic() + float(SECONDS)
    if SILENCE == "lock-twice":
        with (held := threading.Lock()):
            held.acquire()
    elif SILENCE == "miss-wakeup":
        threading.Event().wait()
    while (left := end - time.monotonic()) > 0:
        if SILENCE not in ("compute", "watch-clock"):
            time.sleep(0.2 if SILENCE == "naps" else left)


def lock() -> WaitAndWake:
    gate = threading.Lock()
    gate.acquire()
    return lambda: gate.acquire(timeout=TIMEOUT or -1), gate.release


def event() -> WaitAndWake:
    flag = threading.Event()
    return lambda: flag.wait(TIMEOUT), flag.set


def thread_queue() -> WaitAndWake:
    results: queue.SimpleQueue[int] = queue.SimpleQueue()
    return lambda: results.get(timeout=TIMEOUT), lambda: results.put(1)


def process_queue() -> WaitAndWake:
    results = FORKING.Queue()
    return lambda: results.get(timeout=TIMEOUT), lambda: results.put(1)


def process_event() -> WaitAndWake:
    flag = FORKING.Event()
    return lambda: flag.wait(TIMEOUT), flag.set


def pool() -> WaitAndWake:
    def apply() -> None:
        with FORKING.Pool(2) as workers:
            workers.apply(stay_silent)
    return apply, lambda: None


def main() -> None:
    wait, wake = {"py-lock": lock, "py-event": event, "py-queue": thread_queue, "py-process-queue": process_queue,
                  "py-process-event": process_event, "py-pool": pool}[WAIT]()

    def wake_after_silence() -> None:
        stay_silent()
        wake()

    if WAKER == "thread":
        threading.Thread(target=wake_after_silence).start()
    elif WAKER == "child":
        FORKING.Process(target=wake_after_silence).start()
    elif WAKER.startswith("outsider:"):
        signal.signal(signal.Signals["SIG" + WAKER.partition(":")[2]], lambda number, frame: wake())
        Path("pid").write_text(str(os.getpid()))
    print("waiting in", WAIT, flush=True)
    Path("waiting").touch()
    with suppress(queue.Empty):
        wait()
    print("done")
    sys.exit(int(STATUS))


main()
