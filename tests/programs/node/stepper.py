"""Counts to 30 with a checkpoint every 5 steps. Usage: stepper.py FAULT [CHECKPOINT]

FAULT strikes at step 12, once, or on every attempt if it ends in "!".
"""
import os
import signal
import sys
import threading
import time

fault = sys.argv[1]
step = int(open(sys.argv[2]).read()) if len(sys.argv) > 2 else 0
print("from", step, flush=True)
while step < 30:
    step += 1
    print("step", step, flush=True)
    time.sleep(0.02)
    if step % 5 == 0:
        with open(f"it's $tep {step}.chk", "w") as file:
            file.write(str(step))
    if step == 12 and (fault.endswith("!") or not os.path.exists("struck")):
        open("struck", "w").close()
        if fault.startswith("crash"):
            os.kill(os.getpid(), signal.SIGSEGV)
        if fault.startswith("error"):
            sys.exit(3)
        unfinished = open("it's $tep 12.chk", "w")
        threading.Event().wait()
print("done")
