#!/usr/bin/env python3
"""Single-core DP-SGD throughput of PyTorch, printed as one JSON line.

Needs torch and numpy. Opacus variants are added if `import opacus` works.
A DP step is forward, backward, per-example clipping, Gaussian noise and the SGD
update, in float32 on fixed-size batches already in memory. Variants take turns
in short slices so that a busy machine slows them alike; rates are medians.
"""

from __future__ import annotations

import os

for _name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[_name] = "1"  # Must be set before torch and numpy load.

import argparse
import copy
import ctypes
import gzip
import itertools
import json
import math
import platform
import statistics
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

CLIP = 1.0
NOISE_MULTIPLIER = 1.0
LEARNING_RATE = 0.05
POOL = 8192  # Examples cycled through.
SLICES = 7

Batch = tuple[Tensor, Tensor]
Step = Callable[[Tensor, Tensor], None]
# (model, inputs, labels, clip norm) -> sum of clipped gradients, per parameter.
ClippedSum = Callable[[nn.Sequential, Tensor, Tensor, float], list[Tensor]]


def tune_malloc() -> bool:
    """Stops glibc unmapping big buffers every step, which costs PyTorch up to 4x."""
    if platform.libc_ver()[0] != "glibc":
        return False
    m_trim_threshold, m_mmap_max = -1, -4
    mallopt = ctypes.CDLL(None).mallopt
    return bool(mallopt(m_mmap_max, 0) and mallopt(m_trim_threshold, 2**31 - 1))


@dataclass(frozen=True)
class Spec:
    """A model, in the shape of the product's own model.Spec."""

    architecture: str
    input: Sequence[int]
    classes: int
    hidden: Sequence[int] = ()
    activation: str = ""
    channels: Sequence[int] = ()


MLP = Spec("MLP", (784,), 10, hidden=(200,), activation="Sigmoid")
CNN = Spec("CNN", (1, 28, 28), 10, channels=(16, 32))


def build_model(spec: Spec) -> nn.Sequential:
    if spec.architecture != "CNN":
        widths = [math.prod(spec.input), *spec.hidden]
        layers: list[nn.Module] = []
        for inputs, outputs in itertools.pairwise(widths):
            layers += [nn.Linear(inputs, outputs), getattr(nn, spec.activation)()]
        return nn.Sequential(*layers, nn.Linear(widths[-1], spec.classes))
    (colours, height, width), (first, second) = spec.input, spec.channels
    return nn.Sequential(
        nn.Unflatten(1, (colours, height, width)),
        nn.Conv2d(colours, first, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(first, second, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(second * (height // 4) * (width // 4), spec.classes),
    )  # fmt: skip


def load_batches(spec: Spec, directory: Path | None, size: int) -> list[Batch]:
    """Returns random batches, or real ones from a directory of gzipped IDX files."""
    if directory is None:
        x, y = torch.rand(POOL, math.prod(spec.input)), torch.randint(spec.classes, (POOL,))
    else:

        def read(name: str, header: int, count: int) -> Tensor:
            with gzip.open(directory / name) as file:
                raw = file.read(header + count)
            return torch.tensor(np.frombuffer(raw, np.uint8, offset=header))

        x = read("train-images-idx3-ubyte.gz", 16, POOL * 784).view(POOL, 784) / 255
        y = read("train-labels-idx1-ubyte.gz", 8, POOL).long()
    return [(x[i : i + size], y[i : i + size]) for i in range(0, POOL - size + 1, size)]


def clip_factors(squared_norms: Tensor, clip: float) -> Tensor:
    return (clip * squared_norms.rsqrt()).clamp_(max=1.0)


def squared_row_norms(t: Tensor) -> Tensor:
    return torch.linalg.vector_norm(t, dim=tuple(range(1, t.dim()))).square_()


def vmap_sum(model: nn.Sequential, x: Tensor, y: Tensor, clip: float) -> list[Tensor]:
    """Materialises every per-example gradient with torch.func."""

    def loss(params: dict[str, Tensor], image: Tensor, label: Tensor) -> Tensor:
        logits = torch.func.functional_call(model, params, (image[None],))
        return F.cross_entropy(logits, label[None])

    params = {name: p.detach() for name, p in model.named_parameters()}
    grads = torch.func.vmap(torch.func.grad(loss), (None, 0, 0))(params, x, y).values()
    factors = clip_factors(sum(squared_row_norms(g) for g in grads), clip)
    return [torch.tensordot(factors, g, 1) for g in grads]


def conv_example_grads(layer: nn.Conv2d, inputs: Tensor, delta: Tensor) -> Tensor:
    """Per-example kernel gradients: the batch as one image with a group per example."""

    def as_one_image(t: Tensor) -> Tensor:
        if layer.in_channels == 1:  # Depthwise kernels were faster channels-last.
            return t.permute(2, 3, 0, 1).flatten(2).contiguous()[None].permute(0, 3, 1, 2)
        return t.contiguous().flatten(0, 1)[None]

    n = len(inputs)
    shape = (n * layer.out_channels, *layer.weight.shape[1:])
    grads = nn.grad.conv2d_weight(
        as_one_image(inputs), shape, as_one_image(delta), layer.stride, layer.padding, groups=n
    )
    return grads.unflatten(0, (n, -1))


def ghost_sum(model: nn.Sequential, x: Tensor, y: Tensor, clip: float) -> list[Tensor]:
    """Ghost clipping with a single backward pass.

    A linear layer's per-example gradient is an outer product, so its norm is the
    product of two vector norms and it is never formed. These convolutions have far
    fewer weights than squared output positions, so forming theirs is the cheaper way.
    """
    layers, inputs, outputs = [], [], []
    for layer in model:
        before, x = x, layer(x)
        if isinstance(layer, (nn.Linear, nn.Conv2d)):
            layers.append(layer)
            inputs.append(before.detach())
            outputs.append(x)
    deltas = torch.autograd.grad(F.cross_entropy(x, y, reduction="sum"), outputs)

    squared = torch.zeros(len(y))
    formed: dict[nn.Module, tuple[Tensor, Tensor]] = {}
    for layer, a, delta in zip(layers, inputs, deltas, strict=True):
        if isinstance(layer, nn.Linear):
            squared += squared_row_norms(delta) * (squared_row_norms(a) + 1)
        else:
            formed[layer] = conv_example_grads(layer, a, delta), delta.sum((2, 3))
            squared += sum(squared_row_norms(g) for g in formed[layer])
    factors = clip_factors(squared, clip)

    sums: list[Tensor] = []
    for layer, a, delta in zip(layers, inputs, deltas, strict=True):
        if layer in formed:
            sums += [torch.tensordot(factors, g, 1) for g in formed[layer]]
        else:
            scaled = delta * factors[:, None]
            sums += [scaled.T @ a, scaled.sum(0)]
    return sums


def chunked_sum(model: nn.Sequential, x: Tensor, y: Tensor, clip: float) -> list[Tensor]:
    """ghost_sum over 32 examples at a time, which keeps intermediates in cache."""
    total = ghost_sum(model, x[:32], y[:32], clip)
    for i in range(32, len(y), 32):
        parts = ghost_sum(model, x[i : i + 32], y[i : i + 32], clip)
        for t, part in zip(total, parts, strict=True):
            t += part
    return total


def private_step(model: nn.Sequential, clipped_sum: ClippedSum) -> Step:
    params = [p.detach() for p in model.parameters()]
    buffers = [torch.empty(p.shape) for p in params]

    def step(x: Tensor, y: Tensor) -> None:
        for p, g, noise in zip(params, clipped_sum(model, x, y, CLIP), buffers, strict=True):
            noise.normal_(std=NOISE_MULTIPLIER * CLIP).add_(g)
            p.sub_(noise, alpha=LEARNING_RATE / len(y))

    return step


def optimiser_step(
    model: nn.Module, optimiser: torch.optim.Optimizer, criterion: Callable[..., Tensor]
) -> Step:
    def step(x: Tensor, y: Tensor) -> None:
        optimiser.zero_grad()
        criterion(model(x), y).backward()
        optimiser.step()

    return step


def plain_step(model: nn.Sequential) -> Step:
    optimiser = torch.optim.SGD(model.parameters(), LEARNING_RATE)
    return optimiser_step(model, optimiser, nn.CrossEntropyLoss())


def noise_only_step(model: nn.Sequential) -> Step:
    buffers = [torch.empty(p.shape) for p in model.parameters()]

    def step(x: Tensor, y: Tensor) -> None:
        for buffer in buffers:
            buffer.normal_(std=NOISE_MULTIPLIER * CLIP)

    return step


def opacus_step(model: nn.Sequential, batch: Batch, mode: str, four_draws: bool) -> Step:
    """four_draws is secure_mode's summed noise, but on torch's ordinary generator."""
    import opacus

    *private, _ = opacus.PrivacyEngine(accountant="rdp").make_private(
        module=model,
        optimizer=torch.optim.SGD(model.parameters(), LEARNING_RATE),
        criterion=nn.CrossEntropyLoss(),
        data_loader=torch.utils.data.DataLoader(
            torch.utils.data.TensorDataset(*batch), batch_size=len(batch[1])
        ),
        noise_multiplier=NOISE_MULTIPLIER,
        max_grad_norm=CLIP,
        poisson_sampling=False,
        grad_sample_mode=mode,
    )
    private[1].secure_mode = four_draws
    criterion = private[2] if mode == "ghost" else nn.CrossEntropyLoss()
    return optimiser_step(private[0], private[1], criterion)


def opacus_version() -> str | None:
    try:
        import opacus
    except Exception:  # Absent, or installed against another torch.
        return None
    return str(opacus.__version__)


def disagreement(model: nn.Sequential, clipped_sum: ClippedSum, batch: Batch) -> float:
    """Largest relative L2 error against vmap, over tensors and tight to loose clips."""
    return max(
        float((got - want).norm() / want.norm())
        for clip in (0.01, CLIP, 3.0, 5.0, 1e6)
        for got, want in zip(
            clipped_sum(model, *batch, clip), vmap_sum(model, *batch, clip), strict=True
        )
    )


def measure(
    steps: dict[str, Step], batches: Sequence[Batch], seconds: float
) -> tuple[dict[str, float], dict[str, float]]:
    """Returns median examples per CPU second and per wall second."""
    stream = itertools.cycle(batches)
    for step in steps.values():
        for _ in range(2):
            step(*next(stream))
    cpu: dict[str, list[float]] = {name: [] for name in steps}
    wall: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(SLICES):
        for name, step in steps.items():
            done, cpu0, wall0 = 0, time.process_time(), time.perf_counter()
            while done == 0 or time.perf_counter() - wall0 < seconds / SLICES:
                x, y = next(stream)
                step(x, y)
                done += len(y)
            cpu[name].append(done / (time.process_time() - cpu0))
            wall[name].append(done / (time.perf_counter() - wall0))
    return (
        {name: round(statistics.median(v), 1) for name, v in cpu.items()},
        {name: round(statistics.median(v), 1) for name, v in wall.items()},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=("mlp", "cnn"), default="mlp")
    parser.add_argument("--spec", help="another model, as JSON with the fields of Spec")
    parser.add_argument("--private-only", action="store_true", help="skip the non-private steps")
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=2.0, help="per variant")
    parser.add_argument("--data", type=Path, help="IDX directory (default: random pixels)")
    parser.add_argument("--default-malloc", action="store_true", help="do not tune glibc")
    args = parser.parse_args()
    if not 1 <= args.batch <= POOL or args.seconds <= 0:
        parser.error(f"--batch must be in 1..{POOL} and --seconds positive")

    malloc_tuned = not args.default_malloc and tune_malloc()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    spec = Spec(**json.loads(args.spec)) if args.spec else {"mlp": MLP, "cnn": CNN}[args.model]
    convolutional = spec.architecture == "CNN"
    batches = load_batches(spec, args.data, args.batch)
    fresh = partial(copy.deepcopy, build_model(spec))

    def tuned() -> nn.Sequential:
        return fresh().to(memory_format=torch.channels_last)

    hand_written: dict[str, ClippedSum] = {"ghost": ghost_sum}
    if convolutional and args.batch > 32:
        hand_written["ghost_chunked"] = chunked_sum
    # vmap holds a gradient per example, so it is used only on batches where those fit in 2 GB.
    fits = max(1, 500_000_000 // sum(p.numel() for p in fresh().parameters()))
    sample = batches[0][0][: min(fits, 64)], batches[0][1][: min(fits, 64)]
    error = max(disagreement(tuned(), f, sample) for f in hand_written.values())
    if not error < 1e-3:
        raise SystemExit(f"ghost clipping disagrees with vmap: relative error {error}")

    private = {"vmap": private_step(fresh(), vmap_sum)} if args.batch <= fits else {}
    private |= {name: private_step(tuned(), f) for name, f in hand_written.items()}
    if version := opacus_version():
        for mode in ("hooks", "ghost"):
            private[f"opacus_{mode}"] = opacus_step(fresh(), batches[0], mode, False)
            private[f"opacus_{mode}_4draw"] = opacus_step(fresh(), batches[0], mode, True)
    others = {"non_private": plain_step(fresh()), "noise_only": noise_only_step(fresh())}
    if convolutional:
        others["non_private_channels_last"] = plain_step(tuned())
    if args.private_only:
        others = {"noise_only": others["noise_only"]}

    cpu, wall = measure(private | others, batches, args.seconds)
    noise_seconds = args.batch / cpu.pop("noise_only")
    del wall["noise_only"]
    best = max(private, key=cpu.__getitem__)
    result = {
        "model": spec.architecture,
        "batch": args.batch,
        "data": "idx" if args.data else "random",
        "torch": torch.__version__,
        "opacus": version,
        "malloc_tuned": malloc_tuned,
        "examples_per_cpu_s": cpu,
        "examples_per_wall_s": wall,
        "best_dp": best,
        "best_dp_examples_per_cpu_s": cpu[best],
        "noise_ms_per_step": round(noise_seconds * 1e3, 3),
        "noise_share_of_best_dp": round(noise_seconds * cpu[best] / args.batch, 3),
        "ghost_vs_vmap_relative_error": error,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
