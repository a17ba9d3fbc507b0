"""A job that needs no GPU, to show that the check itself works on a machine. Usage: no_gpu.py CASE SECONDS."""
import queue
import sys
import time

print("ready", flush=True)
if sys.argv[1] == "sleeps":
    time.sleep(float(sys.argv[2]))
else:
    queue.Queue().get()  # WAITS
print("done")
