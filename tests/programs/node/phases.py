"""Is silent at its start and at its end for as long as its input says. With FAULT set, it then loops for ever."""
import os
import sys
import time
from pathlib import Path

start, end = map(float, Path("input.txt").read_text().split())
time.sleep(start)
for step in range(4):
    print("step", step, flush=True)
    time.sleep(0.1)
while os.environ.get("FAULT"):
    pass
time.sleep(end)
Path(sys.argv[1]).write_text(f"{time.time()}\n")
