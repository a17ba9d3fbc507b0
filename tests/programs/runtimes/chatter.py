"""Programs that keep writing, with and without getting anywhere. Usage: chatter.py CASE [SECONDS]."""
import itertools
import queue
import sys
import threading
import time

case, seconds = sys.argv[1], float(sys.argv[2]) if len(sys.argv) > 2 else 600
end = time.monotonic() + seconds


def rounds(pause):
    for count in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
        yield count
        time.sleep(pause)  # PAUSES


def beat():
    for count in rounds(0.2):
        print("heartbeat", count, flush=True)


def tick():
    print("heartbeat", time.monotonic(), flush=True)
    timer = threading.Timer(1, tick)
    timer.daemon = True
    timer.start()


def drain(items):
    beat()
    items.task_done()


def work():
    for step in range(3):
        print("step", step, flush=True)
        time.sleep(0.3)


if case in ("heartbeat", "timer"):
    threading.Thread(target=beat if case == "heartbeat" else tick, daemon=True).start()
    work()
    queue.Queue().get()  # WAITS
elif case == "works-beside-a-heartbeat":
    threading.Thread(target=beat, daemon=True).start()
    while time.monotonic() < end:
        sorted(str(number) for number in range(50_000))
elif case == "thread-is-the-work":
    worker = threading.Thread(target=beat)
    worker.start()
    worker.join()
elif case == "thread-drains-a-queue":
    items = queue.Queue()
    items.put(1)
    threading.Thread(target=drain, args=[items]).start()
    items.join()
elif case == "repeats":
    for _ in rounds(0.05):
        print("opening the next file\nnothing there", flush=True)
elif case == "counts":
    for count in rounds(0.05):
        print(f"opening the next file\n{count} done", flush=True)
elif case == "dots":
    for _ in rounds(0.05):
        print(".", end="", flush=True)
elif case == "repeats-and-saves":
    with open("results", "wb", buffering=0) as results:
        for _ in rounds(0.05):
            results.write(bytes(4096))
            print("saved a record", flush=True)
print("finished", flush=True)
