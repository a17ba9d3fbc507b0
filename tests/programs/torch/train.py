"""A small DDP training on Gloo, in which one rank does something of its own at one step."""
import argparse
import contextlib
import datetime
import fcntl
import os
import signal
import sys
import threading
import time

import torch
import torch.distributed as dist

parser = argparse.ArgumentParser()
parser.add_argument("case")
parser.add_argument("--rank", type=int, default=1)
parser.add_argument("--step", type=int, default=3)
parser.add_argument("--steps", type=int, default=6)
parser.add_argument("--width", type=int, default=8)
parser.add_argument("--seconds", type=float, default=6, help="that a healthy pause takes")
parser.add_argument("--timeout", type=float, default=600)
parser.add_argument("--path", default="blocker")
parser.add_argument("--log", action="store_true", help="a thread logs every second")
parser.add_argument("--start", choices=["spawn", "fork"], help="start the ranks from here")
parser.add_argument("--ranks", type=int, default=3)
parser.add_argument("--store", help="a URL, where the launcher names none")
parser.add_argument("--save", action="store_true")
parser.add_argument("--resume")
parser.add_argument("--always", action="store_true", help="at each step from then on")
options = parser.parse_args()


def log():
    while True:
        print(f"memory in use at {time.time():.0f}", flush=True)  # LOGS
        time.sleep(1)


class Samples(torch.utils.data.Dataset):
    def __init__(self, count, odd_one):
        self.count, self.odd_one = count, odd_one

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        if index == self.odd_one and options.case == "loader":
            lock = threading.Lock()
            with lock, lock:  # LOADER
                pass
        if index == self.odd_one and options.case == "slow-loader":
            time.sleep(options.seconds)  # SLOW_LOAD
        return torch.full((options.width, options.width), 1 / (index + 1))


def evaluate(model):
    end, samples = time.monotonic() + options.seconds, torch.rand(20000, options.width)
    with torch.no_grad():
        while time.monotonic() < end:
            samples = torch.tanh(model.module(samples) + torch.rand(20000, options.width))


def digress(case, model, spare_group):
    if case == "barrier":
        dist.barrier()  # LONE_BARRIER
    elif case == "broadcast":
        dist.broadcast(torch.zeros(3), options.rank)  # LONE_BROADCAST
    elif case == "group":
        dist.all_reduce(torch.zeros(3), group=spare_group)  # OTHER_GROUP
    elif case == "recv":
        dist.recv(torch.zeros(3), src=(options.rank + 1) % dist.get_world_size())  # RECV
    elif case == "raises":
        threading.Thread(target=threading.Event().wait).start()
        raise ValueError("a bad sample")  # RAISES
    elif case == "exits":
        # The child keeps the rank's connections open, so the others get no error.
        if os.fork() == 0:
            time.sleep(600)
        os._exit(0)
    elif case == "file":
        with open(options.path, "wb", buffering=0) as file:  # OPENS
            file.write(b"sample")
    elif case == "fifo":
        os.mkfifo(options.path)
        open(options.path).read()  # FIFO
    elif case == "flock":
        with open(options.path, "w") as first, open(options.path, "w") as second:
            fcntl.flock(first, fcntl.LOCK_EX)
            fcntl.flock(second, fcntl.LOCK_EX)  # FLOCK
    elif case == "loops":
        while case: continue  # LOOPS  # noqa: E701
    elif case == "stops":
        signal.raise_signal(signal.SIGSTOP)  # STOPS
    elif case == "sleeps":
        time.sleep(options.seconds)  # SLEEPS
    elif case == "augments":
        for _ in range(40):
            torch.rand(options.width, 2000).tanh()  # AUGMENTS
    elif case == "evaluates":
        evaluate(model)
    elif case == "saves":
        for _ in range(round(options.seconds * 4)):
            torch.save(torch.rand(200_000), "weights.pt")
            time.sleep(0.25)
    elif case == "probes":
        with contextlib.suppress(RuntimeError):
            dist.all_reduce(torch.zeros(3), group=spare_group)  # PROBES


def say(line):
    """Writes a line in one piece. torchrun turns buffering off, and the pieces of print() from two ranks would mix."""
    sys.stdout.write(line + "\n")
    sys.stdout.flush()


def save(model, step):
    torch.save({"step": step, "model": model.module.state_dict()}, f"step{step}.pt")
    if options.case == "barrier" and step == options.step and not options.resume:
        os.truncate(f"step{step}.pt", 700)


def train(rank=None):
    timeout = datetime.timedelta(seconds=options.timeout)
    if options.store:
        if rank is None:
            rank = int(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ["SLURM_PROCID"])
        dist.init_process_group("gloo", options.store, timeout, options.ranks, rank)
    else:
        dist.init_process_group("gloo", timeout=timeout)
    rank = dist.get_rank()
    case = options.case if rank == options.rank and not options.resume else "none"
    spare_group = dist.new_group(
        timeout=datetime.timedelta(seconds=options.seconds) if options.case == "probes" else timeout)
    torch.manual_seed(0)
    layers = torch.nn.Sequential(*(torch.nn.Linear(options.width, options.width) for _ in range(3)))
    saved = torch.load(options.resume) if options.resume else {"step": 0, "model": layers.state_dict()}
    layers.load_state_dict(saved["model"])
    model = torch.nn.parallel.DistributedDataParallel(layers)
    forward = torch.compile(model) if case == "compiles" else model
    if options.log:
        threading.Thread(target=log, daemon=True).start()
    samples = Samples(options.steps + {"fewer": -1, "join": -1, "more": 1}.get(case, 0),
                      options.step if case != "none" else -1)
    loader = torch.utils.data.DataLoader(samples, None, num_workers=2 if "loader" in case else 0)
    times = []
    with model.join() if options.case == "join" else contextlib.nullcontext():
        for step, batch in enumerate(loader):  # NEXT_BATCH
            if step < saved["step"]:
                continue
            if options.save and rank == 0:
                save(model, step)
            if step == options.step or (options.always and step > options.step):
                digress(case, model, spare_group)
            forward(batch).square().mean().backward()  # BACKWARD
            for weights in model.parameters():
                weights.data -= 0.01 * weights.grad
                weights.grad = None
            times.append(time.monotonic())
            if rank == 0:
                say(f"step {step}")
    say("loop over")
    dist.barrier()  # END_OF_EPOCH
    if rank == 0:
        say(f"finished with {sum(weights.sum().item() for weights in model.parameters()):.6f}")
        print("mean step", (times[-1] - times[len(times) // 10]) / (len(times) - 1 - len(times) // 10), file=sys.stderr)
    dist.destroy_process_group()


if __name__ == "__main__":
    if options.start == "fork":
        # DDP would import it in each rank.
        __import__("torch._dynamo")
    if options.start:
        # On a busy machine, unloading PyTorch is a silence of some seconds, and so is left out.
        try:
            torch.multiprocessing.start_processes(train, nprocs=options.ranks, start_method=options.start)
        except torch.multiprocessing.ProcessRaisedException as error:
            print(error, file=sys.stderr, flush=True)
            os._exit(1)
        os._exit(0)
    else:
        train()
