"""PyTorch on a real GPU. Usage: training.py CASE SECONDS."""
import os
import sys
import time

import torch

case, seconds = sys.argv[1], float(sys.argv[2])
torch.distributed.init_process_group("nccl", init_method=f"file://{os.getcwd()}/store", rank=0, world_size=1)
weights = torch.rand(4096, 4096, device="cuda")
torch.distributed.all_reduce(weights)
print("ready", flush=True)
if case == "trains":
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        weights = torch.tanh(weights @ weights)
        torch.distributed.all_reduce(weights)
        weights.sum().item()
else:
    torch.cuda._sleep(int(seconds * 2e9))
    weights.sum().item()  # HERE
torch.distributed.destroy_process_group()
print("done")
