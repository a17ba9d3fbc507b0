"""One of two ranks that train with PyTorch and NCCL. Usage: training.py CASE SECONDS."""
import datetime
import os
import queue
import signal
import sys
import time

case, seconds, rank = sys.argv[1], float(sys.argv[2]), int(os.environ["RANK"])
# NCCL refuses two ranks on one GPU, unless it takes them to be on different hosts.
os.environ["NCCL_HOSTID"] = f"host{rank}"
if case == "caught-time-out":
    os.environ["TORCH_NCCL_BLOCKING_WAIT"] = "1"
if case == "dead-rank":
    os.environ["TORCH_NCCL_ASYNC_ERROR_HANDLING"] = "0"

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402

CYCLES_A_SECOND = 2e9
FOR_EVER = 90  # longer than any case is watched


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.Tanh(), torch.nn.Linear(512, 1))
        self.unused = torch.nn.Linear(1, 1)

    def forward(self, batch):
        return self.layers(batch)


def say(line):
    if rank == 0:
        print(line, flush=True)


def reduce(group=None):
    total = torch.ones(256, device="cuda")
    dist.all_reduce(total, group=group)
    return total.sum().item()


def train_step():
    model(batch).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()


def repeat(step):
    """The step must reduce `time_is_up`, so that both ranks stop together."""
    end = time.monotonic() + seconds
    while not time_is_up.item():
        time_is_up.fill_(time.monotonic() > end)
        step()


def quiet():
    def step():
        train_step()
        dist.all_reduce(time_is_up)
    repeat(step)


def graphs():
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        for _ in range(50):
            batch.tanh_()
        dist.all_reduce(time_is_up)
    repeat(graph.replay)
    graph.reset()


def long_kernel():
    if rank == 1:
        torch.cuda._sleep(int(seconds * CYCLES_A_SECOND))
    reduce()


def caught_time_out():
    impatient = dist.new_group(timeout=datetime.timedelta(seconds=seconds))
    reduce(impatient)
    if rank == 0:
        try:
            dist.all_reduce(time_is_up, group=impatient, async_op=True).wait()
        except RuntimeError:
            pass
    dist.barrier(on_cpus)
    say("done")
    os._exit(0)


def skipped_collective():
    if rank == 0:
        reduce()
    dist.barrier(on_cpus)  # SKIPPED


def backward():
    if rank == 1:
        queue.Queue().get()  # NO BATCH
    train_step()


def dead_rank():
    if rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    reduce()


def endless_kernel():
    if rank == 1:
        torch.cuda._sleep(int(FOR_EVER * CYCLES_A_SECOND))
        torch.cuda.synchronize()  # ENDLESS
    reduce()


torch.cuda.set_device(0)
dist.init_process_group("nccl")
on_cpus = dist.new_group(backend="gloo")
batch = torch.rand(65536, 512, device="cuda")
time_is_up = torch.zeros(1, device="cuda")
if case == "late-rank":
    say("ready")
    if rank == 1:
        queue.Queue().get()  # LATE
# With a parameter that is not used, backward() itself waits for the other rank.
model = torch.nn.parallel.DistributedDataParallel(Model().cuda(), find_unused_parameters=True)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(2):
    train_step()
reduce()
say("ready")
globals()[case.replace("-", "_")]()
dist.destroy_process_group()
say("done")
