"""Asks for a world of the given size, at the launcher's address or at the given one."""
import os
import sys

import torch.distributed as dist

print("joining", flush=True)
address = sys.argv[2] if len(sys.argv) > 2 else "env://"
dist.init_process_group("gloo", address, rank=int(os.environ["RANK"]), world_size=int(sys.argv[1]))  # HERE
dist.barrier()
