"""Prints a step every 0.1 s, and never flushes. Usage: steps.py COUNT finish|repeat"""
import random
import sys
import time

steps = int(sys.argv[1])
for step in range(1, steps + 1):
    time.sleep(0.1)
    print("step", step, "residual", 1 / step)
while sys.argv[2] == "repeat":
    time.sleep(0.1)
    print("step", steps, "residual", random.random())
