"""A small training on two ranks. mypy has no PyTorch to check it against."""
import importlib

torch = importlib.import_module("torch")
torch.manual_seed(1)
torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for step in range(200):
    loss = model(torch.rand(4, 8)).square().mean()
    loss.backward()
    optimizer.step()
    if torch.distributed.get_rank() == 0:
        print(f"result {step} {loss.item():0120.5f}", flush=True)
torch.distributed.destroy_process_group()
