"""Spectra of meshes, and of chains that are far from normal, against closed forms."""

from dataclasses import replace
from functools import partial

import numpy as np
import scipy.sparse as sp

import walklab as wl
from verify._chains import Known
from verify.chains import spectrum
from verify.harness import trial


def known(matrix, values, stay=0.0):
    """`values` are the eigenvalues of `matrix` but for one 1, without their repeats."""
    values = stay + (1 - stay) * np.asarray(values, dtype=complex)
    return Known(wl.Chain(matrix).lazy(stay), values, None, False, counted=False, slack=1e-15)


def _laziness(rng):
    """A very lazy chain has every eigenvalue near 1, so that even scattered ones seem accurate."""
    return rng.choice([0, 1 - 2.0 ** -rng.integers(1, 24)])


def drift_and_rotor(rng, n):
    """A biased walk that ends off either end of a path, and that turns a dial of three at times."""
    length, up, (moving, turning) = (
        n // 3,
        rng.choice([0.01, 0.1, 0.3, 0.49]),
        rng.uniform(0.1, 0.9, 2),
    )
    path = sp.diags_array([1 - up, up], offsets=[-1, 1], shape=(length, length))
    dial = (1 - turning) * np.eye(3) + turning * np.roll(np.eye(3), 1, axis=1)
    inside = sp.kronsum((1 - moving) * dial, moving * path)
    ending = moving * np.bincount([0, length - 1], [1 - up, up]).repeat(3)[:, None]
    waves = 2 * np.sqrt(up * (1 - up)) * np.cos(np.pi * np.arange(1, length + 1) / (length + 1))
    values = np.add.outer(moving * waves, (1 - moving) * np.fft.fft(dial[0])).ravel()
    return known(
        sp.block_array([[inside, ending], [None, np.ones((1, 1))]]), values, _laziness(rng)
    )


def leaky_ring(rng, n):
    """A one-way ring that is closed only by a rare move: nearly one Jordan block."""
    step, back = rng.choice([0.1, 0.5, 0.9]), 10 ** -rng.uniform(1, rng.choice([10, 40, 280]))
    bands = [np.append(np.full(n, 1 - step), 1), np.full(n, step)]
    matrix = sp.diags_array(bands, offsets=[0, 1]).tolil()
    matrix[n - 1, 0], matrix[n - 1, n] = step * back, step * (1 - back)
    values = 1 - step + step * back ** (1 / n) * np.exp(2j * np.pi * np.arange(n) / n)
    return known(matrix, values, _laziness(rng))


def shuffled_streak(rng, n):
    """A winning streak in shuffled order, whose only other eigenvalue is one Jordan block."""
    win, states, order = rng.integers(1, 1024) / 1024, np.arange(n), rng.permutation(n)
    matrix = win * np.eye(n)[np.minimum(states + 1, n - 1)] + (1 - win) * (states == 0)
    return known(matrix[order][:, order], [0], rng.integers(1, 64) / 64)


def mesh(rng, n):
    """Two queues, one of which moves at each step. Equal ones repeat their eigenvalues."""
    sides = (
        [round(n**0.5)] * 2 if rng.random() < 0.5 else [short := rng.integers(2, 50), n // short]
    )
    up, queues, waves = 0.5 - rng.choice([0, 0.5 / max(sides), 0.05]), [], []
    for side in sides:
        held = np.bincount([0, side - 1], [1 - up, up])
        queues.append(sp.diags_array([1 - up, held, up], offsets=[-1, 0, 1], shape=(side, side)))
        angles = np.pi * np.arange(1, side) / side
        waves.append(np.append(1, 2 * np.sqrt(up * (1 - up)) * np.cos(angles)))
    values = np.add.outer(*waves).ravel()[1:] / 2
    return replace(known(sp.kronsum(*queues) / 2, values, rng.choice([0, 0.5])), counted=True)


def _judged(family, least, most, rng):
    outcome = spectrum(family(rng, int(rng.integers(least, most))), rng)
    return None if outcome is None else bool(outcome)


for name, family, least, most, runs, quick in (
    ("drifts with a rotor, under 200 states", drift_and_rotor, 6, 200, 150, 3),
    ("drifts with a rotor, over 4,096 states", drift_and_rotor, 4_100, 4_500, 3, 0),
    ("rings closed by a move of 1e-280 to 0.1", leaky_ring, 3, 200, 150, 3),
    ("meshes of 2,500 to 20,000 states", mesh, 2_500, 20_000, 30, 0),
    ("small Jordan blocks", shuffled_streak, 3, 8, 1_000, 10),
):
    attempt = partial(_judged, family, least, most)
    attempt.__module__ = __name__
    trial("`spectrum`", name, runs, quick)(attempt)
