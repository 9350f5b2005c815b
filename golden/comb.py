"""The comb of Darjazini, Cheng and Liyana-Pathirana: one small network a phone.

A stack holds many networks of one shape, so that one matrix product serves them all. Layer i is
an array (networks, inputs + 1, outputs) whose last row is the bias. Everything is float32.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
Stack = list[Floats]

START_RATE = 0.5
# After each pass the rate rises, unless the error has grown by more than SETBACK.
RATE_UP, RATE_DOWN, SETBACK, MAX_RATE = 1.05, 0.7, 1.2, 8
# A step sees the next samples of the pass, and some of the network's own phone, which may be rare.
BATCH, OWN = 56, 8
COPY_STEP, MAX_COPY_STEPS, RIVAL_TOLERANCE = 0.005, 500, 0.1


def logistic(z: Floats) -> Floats:
    # As a tanh, which cannot overflow and which NumPy vectorises well.
    z = np.tanh(z * np.float32(0.5))
    z *= 0.5
    z += 0.5
    return z


def random_stack(networks: int, sizes: Sequence[int], rng: np.random.Generator) -> Stack:
    """Normal weights, wide enough that a signal survives three logistic layers."""
    stack = []
    for layer, (inputs, outputs) in enumerate(pairwise([*sizes, 1])):
        weights = rng.normal(0, (4 if layer else 1) / np.sqrt(inputs), (networks, inputs, outputs))
        # Each unit starts in the steep middle of its curve, where its inputs average a half.
        bias = -weights.sum(axis=1, keepdims=True) * (0.5 if layer else 0)
        stack.append(np.concatenate([weights, bias], axis=1, dtype=np.float32))
    return stack


def take(stack: Stack, index: Indices | NDArray[np.bool_] | slice) -> Stack:
    return [layer[index] for layer in stack]


def forward(stack: Stack, x: Floats) -> tuple[list[Floats], Floats]:
    """Each layer's input, and the output before its logistic, as (networks, samples)."""
    inputs = [x]
    for layer in stack:
        z = inputs[-1] @ layer[:, :-1]
        z += layer[:, -1:]
        if layer is not stack[-1]:
            inputs.append(logistic(z))
    return inputs, z[..., 0]


def step(stack: Stack, x: Floats, target: Floats, rate: Floats) -> Floats:
    """One step of back-propagation, in place. Returns the errors that the outputs had."""
    inputs, output = forward(stack, x)
    error = logistic(output) - target
    delta = (error * (rate / error.shape[1])[:, None])[..., None]
    for layer, below in zip(stack[::-1], inputs[::-1], strict=True):
        change = below.mT @ delta
        layer[:, -1] -= delta.sum(axis=1)
        if below is not x:
            delta = delta @ layer[:, :-1].mT
            delta *= below
            delta *= 1 - below
        layer[:, :-1] -= change
    return error


def train(
    stack: Stack, x: Floats, phone: Indices, passes: int, tolerance: float, rng: np.random.Generator
) -> Indices:
    """Teach network i to tell phone i from the rest, in place. Returns the passes that each took.

    A network's error is its squared error over the whole set, for each sample of its own phone.
    A plain mean would let the network of a rare phone finish by always saying no.
    """
    counts = np.bincount(phone)[: len(stack[0])]
    by_phone, first = np.argsort(phone, kind="stable"), np.cumsum(counts) - counts
    taken = np.zeros(len(counts), np.intp)
    busy = np.arange(len(counts))
    rate, previous = np.full(len(counts), START_RATE, np.float32), np.full(len(counts), np.inf)
    while len(busy) and taken.max() < passes:
        networks, error = take(stack, busy), np.zeros(len(busy))
        for batch in np.array_split(rng.permutation(len(x)), -(-len(x) // BATCH)):
            own = first[busy, None] + rng.integers(counts[busy, None], size=(len(busy), OWN))
            rows = np.hstack([by_phone[own], np.tile(batch, (len(busy), 1))])
            target = (phone[rows] == busy[:, None]).astype(np.float32)
            error += (step(networks, x[rows], target, rate[busy])[:, OWN:] ** 2).sum(axis=1)
        for layer, trained in zip(stack, networks, strict=True):
            layer[busy] = trained
        error /= counts[busy]
        rate[busy] *= np.where(error < previous[busy] * SETBACK, RATE_UP, RATE_DOWN)
        rate = np.minimum(rate, MAX_RATE)
        previous[busy] = error
        taken[busy] += 1
        busy = busy[error > tolerance]
    return taken


def tuned_copy(stack: Stack, index: int, x: Floats, rivals: Floats, tolerance: float) -> Stack:
    """A copy of one network, trained until it answers x within `tolerance` of 1.

    The paper has no `rivals`. They are inputs of other phones, which the copy must go on refusing.
    """
    copy, inputs = take(stack, np.array([index])), np.vstack([x, rivals])
    for _ in range(MAX_COPY_STEPS):
        response = logistic(forward(copy, inputs)[1])[0]
        lesson = [0, 1 + int(response[1:].argmax())] if len(rivals) else [0]
        target = np.array([[1, 0][: len(lesson)]], np.float32)
        error = np.abs(target[0] - response[lesson])
        if error[0] <= tolerance and (error[1:] < RIVAL_TOLERANCE).all():
            break
        # The rate rises as the error falls, so that the last steps are as long as the first.
        rate = COPY_STEP * len(lesson) / np.maximum(error.max(keepdims=True), COPY_STEP)
        step(copy, inputs[lesson], target, np.minimum(rate, START_RATE))
    return copy
