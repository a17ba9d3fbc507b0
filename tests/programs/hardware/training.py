"""PyTorch on a real GPU. Usage: training.py CASE SECONDS."""
import os
import sys
import time

import torch

case, seconds = sys.argv[1], float(sys.argv[2])
rank, size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
# NCCL refuses two ranks on one GPU, unless it takes them to be on different hosts.
os.environ |= {"NCCL_HOSTID": f"host{rank}", "NCCL_SOCKET_IFNAME": "lo"}
torch.distributed.init_process_group("nccl", init_method=f"file://{os.getcwd()}/store", rank=rank, world_size=size)
weights = torch.rand(4096, 4096, device="cuda")
torch.distributed.all_reduce(weights)
print("ready", flush=True)
if case == "trains":
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        weights = torch.tanh(weights @ weights)
        torch.distributed.all_reduce(weights)
        weights.sum().item()
elif case == "late":
    time.sleep(seconds * rank)  # LATE
    torch.distributed.all_reduce(weights)
    weights.sum().item()
else:
    torch.cuda._sleep(int(seconds * 2e9))
    weights.sum().item()  # HERE
torch.distributed.destroy_process_group()
print("done")
