"""Runs one task, with its output in a file. Usage: wrapper.py NUMBER PROGRAM ARGUMENT..."""
import subprocess
import sys

with open(f"task{sys.argv[1]}.log", "w") as log:
    sys.exit(subprocess.call(sys.argv[2:], stdout=log))
