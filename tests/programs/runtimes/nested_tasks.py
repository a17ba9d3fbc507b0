"""Dask with one thread for tasks. With "nested", its task waits for another; otherwise it is healthy."""
import sys
import time

import distributed


def total(count):
    client = distributed.get_client()
    return sum(client.gather(client.map(abs, range(count))))  # HERE


def total_on_a_freed_thread(count):
    with distributed.worker_client() as client:
        return sum(client.gather(client.map(abs, range(count))))


if __name__ == "__main__":
    with distributed.Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        print("ready", client.submit(abs, -1).result(), flush=True)
        if sys.argv[1] == "nested":
            client.submit(total, 3).result()
        if sys.argv[1] == "short":
            client.gather(client.map(time.sleep, [0.1] * 100, pure=False))
            sys.exit(print("finished"))
        time.sleep(4)
        client.submit(time.sleep, 4).result()
        print("finished", client.submit(total_on_a_freed_thread, 3).result())
