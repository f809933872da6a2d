"""Replays a graph of layer norm's backward beside eager launches, and checks the bits of both."""

import torch

ROWS, COLUMNS = 32768, 128
ROUNDS = 50


def backward_of_new_data():
    x, gradient = torch.randn(2, ROWS, COLUMNS, device="cuda")
    weight, bias = torch.randn(2, COLUMNS, device="cuda")
    _, mean, rstd = torch.native_layer_norm(x, [COLUMNS], weight, bias, 1e-5)
    arguments = (gradient, x, [COLUMNS], mean, rstd, weight, bias, [False, True, True])
    return lambda: torch.stack(torch.ops.aten.native_layer_norm_backward(*arguments)[1:])


captured, eager = backward_of_new_data(), backward_of_new_data()
captured()
expected = captured(), eager()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    output = captured()

other = torch.cuda.Stream()
torch.cuda.synchronize()
results = []
for _ in range(ROUNDS):
    with torch.cuda.stream(other):
        graph.replay()
        replayed = output.clone()
    results.append((replayed, eager()))
torch.cuda.synchronize()
for result in results:
    assert all(map(torch.equal, result, expected))
