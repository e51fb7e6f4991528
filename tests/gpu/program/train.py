"""A few steps of training that print the same on every run."""

import hashlib

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(
    torch.nn.Linear(1024, 2048), torch.nn.GELU(), torch.nn.LayerNorm(2048), torch.nn.Linear(2048, 16)
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
inputs = torch.randn(4096, 1024).pin_memory().cuda(non_blocking=True)
for _ in range(4):
    optimizer.zero_grad()
    loss = model(inputs).softmax(1).square().mean()
    loss.backward()
    optimizer.step()
    print(loss.item())
weights = torch.cat([parameter.detach().flatten() for parameter in model.parameters()])
print(hashlib.sha256(weights.cpu().numpy().tobytes()).hexdigest())
