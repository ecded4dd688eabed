"""The dropout network in PyTorch, timed under several settings. `dropout_speed.py` runs this.

It needs only PyTorch, and prints JSON: seconds for each way of training and of predicting.
"""

import json
import math
import os
import sys
import time

import torch
from torch import nn

INPUTS, HIDDEN, RATE, BATCH = 8, 50, 0.05, 128
TIMED_PREDICTIONS = 2 * 10**7  # rows × passes; a longer job is timed on this much and scaled


def network():
    return nn.Sequential(
        nn.Dropout(RATE),
        nn.Linear(INPUTS, HIDDEN),
        nn.ReLU(),
        nn.Dropout(RATE),
        nn.Linear(HIDDEN, 1),
    )


def trainer(x, y, compiled):
    """Fused Adam on slices of a shuffled tensor, with no DataLoader in the way."""
    net = network()
    adam = torch.optim.Adam(net.parameters(), lr=0.01, weight_decay=1e-5, fused=True)

    def loss(inputs, outcomes):
        return nn.functional.mse_loss(net(inputs), outcomes)

    loss = torch.compile(loss) if compiled else loss

    def train(steps):
        per_epoch = len(y) // BATCH
        for step in range(steps):
            if (at := step % per_epoch * BATCH) == 0:
                order = torch.randperm(len(y))
                inputs, outcomes = x[order], y[order]
            adam.zero_grad()
            loss(inputs[at : at + BATCH], outcomes[at : at + BATCH]).backward()
            adam.step()

    return train


@torch.inference_mode()
def with_dropout_layers(net, x, passes):
    """The usual way: the network left in training mode, on stacked copies of a block of rows."""
    for rows in x.split(500):
        stacked = rows.expand(10, -1, -1)
        torch.var_mean(torch.cat([net(stacked) for _ in range(passes // 10)]), dim=0)


@torch.inference_mode()
def with_masked_weights(net, x, passes):
    """As bayesbook does, one mask a pass for all rows, which makes a pass two matrix products."""
    first, last = net[1], net[4]
    inner = first.weight * nn.functional.dropout(torch.ones(passes, 1, INPUTS), RATE)
    inner = torch.cat([inner, first.bias.expand(passes, -1)[..., None]], dim=2)
    outer = last.weight * nn.functional.dropout(torch.ones(passes, 1, HIDDEN), RATE)
    for rows in x.split(500):
        columns = nn.functional.pad(rows, (0, 1), value=1).T.contiguous()
        groups = zip(inner.split(20), outer.split(20), strict=True)
        outputs = [out @ (weights @ columns).relu_() for weights, out in groups]
        torch.var_mean(torch.cat(outputs) + last.bias, dim=0)


def best_of_three(work, *arguments):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def main(rows, steps, passes):
    x = torch.randn(rows, INPUTS)
    y = (x[:, 0].sin() + x[:, 1] * x[:, 2] + 0.3 * torch.randn(rows))[:, None]
    timed_rows = min(rows, math.ceil(TIMED_PREDICTIONS / passes))
    found = {"version": torch.__version__, "training": {}, "prediction": {}}
    for threads in sorted({1, os.cpu_count()}):
        torch.set_num_threads(threads)
        for name, compiled in (("eager", False), ("torch.compile", True)):
            train = trainer(x, y, compiled)
            train(20)  # compiling is not timed
            found["training"][f"{name}, threads={threads}"] = best_of_three(train, steps)
        for predict in (with_dropout_layers, with_masked_weights):
            seconds = best_of_three(predict, network(), x[:timed_rows], passes) * rows / timed_rows
            found["prediction"][f"{predict.__name__}, threads={threads}"] = seconds
    print(json.dumps(found))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
