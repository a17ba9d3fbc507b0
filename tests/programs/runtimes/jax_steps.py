"""Usage: jax_steps.py PORT, for two processes of which the second runs out of input; or jax_steps.py compile."""
import queue
import subprocess
import sys

if len(sys.argv) == 2 and sys.argv[1] != "compile":
    children = [subprocess.Popen([sys.executable, *sys.argv, number]) for number in "01"]
    print("second is", children[1].pid, flush=True)
    sys.exit(sum(child.wait() for child in children))

import jax
import numpy


def long_chain(values):
    for turn in range(70):
        values = jax.numpy.sin(values @ values.T + turn) * jax.numpy.tanh(values)
    return values.sum()


if sys.argv[1] == "compile":
    print("ready", flush=True)
    jax.jit(jax.grad(long_chain))(numpy.ones((6, 6))).block_until_ready()  # COMPILES
    sys.exit(print("finished"))

address, number = f"127.0.0.1:{sys.argv[1]}", int(sys.argv[2])
jax.config.update("jax_cpu_collectives_implementation", "gloo")
jax.distributed.initialize(address, 2, number, coordinator_bind_address=address)
inputs = queue.Queue()
for value in range(4 - 2 * number):
    inputs.put(numpy.full((1, 4), value, "f"))
summed = jax.pmap(lambda values: jax.lax.psum(values, "all"), axis_name="all")
while True:
    batch = inputs.get()  # INPUT
    print("sum", summed(batch).tolist(), flush=True)  # SUMS
