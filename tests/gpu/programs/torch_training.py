"""Trains a small network on the states of a simulation, and prints a hash of losses and weights.

usage: torch_training.py IMAGE [FILE]

PyTorch's own kernels have no PTX, so the simulation's kernel, from IMAGE, is the one to recompile.
With FILE, the same training is repeated until a round has begun without that file.
"""

import ctypes
import hashlib
import os
import sys
from pathlib import Path

import torch
from torch import nn

SIZE = 4096
BLOCK = 256
WIDTH = 64
STEPS = 100

# PyTorch gives a tensor this large an allocation of its own, so that ktune can rule out overlap.
OWN_ALLOCATION = 3 << 20


def check(result: int) -> None:
    if result:
        raise RuntimeError(f"the driver gave error {result}")


class Simulation:
    def __init__(self, image: str) -> None:
        self.states = [torch.zeros(OWN_ALLOCATION, device="cuda")[:SIZE] for _ in range(2)]
        self.coupling = torch.rand(SIZE, SIZE, device="cuda").sub_(0.5)
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.image = Path(image).read_bytes()
        module, self.function = ctypes.c_void_p(), ctypes.c_void_p()
        check(self.driver.cuModuleLoadData(ctypes.byref(module), self.image))
        check(self.driver.cuModuleGetFunction(ctypes.byref(self.function), module, b"advance"))

    def restart(self) -> None:
        self.states[0].uniform_(-0.5, 0.5)

    def advance(self, time_step: float) -> torch.Tensor:
        self.states.reverse()
        pointers = [ctypes.c_void_p(each.data_ptr()) for each in (*self.states, self.coupling)]
        values = [*pointers, ctypes.c_int(SIZE), ctypes.c_float(time_step)]
        arguments = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        shape = (SIZE // BLOCK, 1, 1, BLOCK, 1, 1)
        check(self.driver.cuLaunchKernel(self.function, *shape, 0, stream, arguments, None))
        return self.states[0].view(-1, WIDTH).clone()


def train(simulation: Simulation) -> str:
    torch.manual_seed(1)
    simulation.restart()
    layers = [nn.Linear(WIDTH, 1024), nn.LayerNorm(1024), nn.GELU(), nn.Linear(1024, WIDTH)]
    model = nn.Sequential(*layers).to("cuda")
    optimizer = torch.optim.AdamW(model.parameters())
    digest = hashlib.sha256()
    for step in range(STEPS):
        batch = simulation.advance(0.02 + step * 1e-4)
        loss = -(model(batch).log_softmax(-1) * (8 * batch).softmax(-1)).sum(-1).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        assert loss.isfinite()
        digest.update(loss.item().hex().encode())
    for weights in model.parameters():
        digest.update(weights.detach().cpu().numpy().tobytes())
    return digest.hexdigest()


def main() -> None:
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.use_deterministic_algorithms(True)
    torch.manual_seed(0)
    simulation = Simulation(sys.argv[1])
    repeats = True
    while repeats:
        repeats = any(map(os.path.exists, sys.argv[2:]))
        # One write, so that no line of ktune's log comes between the hash and its end.
        os.write(sys.stdout.fileno(), f"hash={train(simulation)}\n".encode())


main()
