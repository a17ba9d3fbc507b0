"""A pool of two workers, in which the task numbered 3 does something odd. Usage: pools.py POOL CASE"""
import concurrent.futures
import functools
import multiprocessing
import os
import signal
import sys
import time

POOL, CASE = sys.argv[1:] if __name__ == "__main__" else (None, None)


def task(case, number):
    if number == 3 and case == "lock":
        lock = multiprocessing.Lock()
        lock.acquire()
        lock.acquire()  # LOCK
    if number == 3 and case == "fifo":
        os.mkfifo("queue")
        open("queue").read()  # FIFO
    if number == 3 and case == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if number == 3 and case == "exits":
        os._exit(7)
    if number == 3 and case == "sleeps":
        time.sleep(8)  # SLEEPS
    return number


def results(work):
    if POOL in ("fork", "spawn", "recycled"):
        start, life = ("fork", 1) if POOL == "recycled" else (POOL, None)
        with multiprocessing.get_context(start).Pool(2, maxtasksperchild=life) as pool:
            return pool.map(work, range(8), 1)  # POOL_WAITS
    if POOL in ("processes", "threads"):
        kind = concurrent.futures.ThreadPoolExecutor if POOL == "threads" else concurrent.futures.ProcessPoolExecutor
        with kind(2) as pool:
            return list(pool.map(work, range(8)))
    if POOL == "joblib":
        import joblib
        return joblib.Parallel(2)(joblib.delayed(work)(number) for number in range(8))
    import distributed
    with distributed.Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        return client.gather(client.map(work, range(8)))


if __name__ == "__main__":
    print("sum", sum(results(functools.partial(task, CASE))))
