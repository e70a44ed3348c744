"""Fits a platform's physical parameters to measured points, by simulating the same patterns.

Parameters and errors are logarithms, so every size counts alike. The loss is robust, so that a few
sizes with an effect that the model lacks do not bend the rest.
"""
import math
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from hangar_analysis import fit_patterns
from hangar_analysis.fit_patterns import Point
from hangar_analysis.osu import Pattern

Vector = NDArray[np.float64]

NOISE = 0.03  # Errors well above this count as outliers.
PULL_TO_GUESS = 0.01  # Decides only what the data leave open.
DERIVATIVE_STEP = 0.1
MOST_STEPS = 6
LEAST_GAIN = 0.0005  # Of the mean error.
POOR_LOSS = 0.05  # For each point.
USUAL_COPY_BYTES_PER_SECOND = 10e9
UNITS = {"bits": [("Gbps", 1e9 / 8), ("Mbps", 1e6 / 8), ("kbps", 1e3 / 8)],
         "bytes": [("GB/s", 1e9), ("MB/s", 1e6)],
         "time": [("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)],
         "size": [("kB", 1e3), ("B", 1)]}


@dataclass(frozen=True)
class Parameter:
    keys: tuple[str, ...]  # Of the platform; they all get the one value.
    kind: str  # In UNITS.
    guess: float  # In bytes and seconds.

    def written(self, shift: float) -> str:
        value = self.guess * math.exp(shift)
        units = UNITS[self.kind]
        name, scale = next((unit for unit in units if value >= unit[1]), units[-1])
        return f"{value / scale:.4g}{name}"


@dataclass
class Fit:
    values: dict[str, str]
    # By key, the factor by which it could differ and fit about as well. Infinite if by any.
    uncertainty: dict[str, float]
    predicted: list[Point]  # Every point, from a fit to them all.
    left_out: dict[int, Point]  # By index, from a fit to the others.


def _quickest(points: Sequence[Point], pattern: Pattern) -> float:
    return min((point.seconds for point in points if point.pattern is pattern), default=math.inf)


def _one_way(points: Sequence[Point]) -> float:
    """Half of an idle message's time is guessed to be the wake-up."""
    return min(_quickest(points, Pattern.LATENCY), _quickest(points, Pattern.IDLE) / 2)


def _usual_latency(transport: str) -> float:
    return 1e-6 if transport == "openib" else 10e-6


def _peak_bytes_per_second(points: Sequence[Point]) -> float:
    """Of the longer messages, since a token bucket can flatter the shorter."""
    streams = [point for point in points if point.pattern is Pattern.BANDWIDTH] or [
        point for point in points if point.pattern is Pattern.LATENCY]
    return max(max(point.row.bytes, 1) / point.seconds
               for point in streams[len(streams) * 2 // 3:])


def _host_parameters_of_tcp(points: Sequence[Point], peak: float) -> list[Parameter]:
    """Those for which there is evidence: a message that beats the link shows a token bucket."""
    parameters = []
    saved = [point.row.bytes - point.seconds * peak for point in points
             if point.seconds * peak < 0.7 * point.row.bytes <= 1 << 16]
    if saved and math.isfinite(_quickest(points, Pattern.BANDWIDTH)):
        parameters.append(Parameter(("burst",), "size", max(saved)))
    if math.isfinite(idle := _quickest(points, Pattern.IDLE)):
        parameters.append(Parameter(("wakeup",), "time", idle / 2))
    return parameters


def _guess(points: Sequence[Point], transport: str, peak: float,
           overhead: float) -> list[Parameter]:
    one_way = _one_way(points)
    latency = one_way - 2 * overhead if math.isfinite(one_way) else _usual_latency(transport)
    return [Parameter(("bandwidth",), "bits", 1.05 * peak),
            Parameter(("latency",), "time", latency),
            Parameter(("send_overhead", "receive_overhead"), "time", overhead),
            Parameter(("copy_bandwidth",), "bytes", max(1.5 * peak, USUAL_COPY_BYTES_PER_SECOND)),
            *(_host_parameters_of_tcp(points, peak) if transport != "openib" else [])]


def guesses(points: Sequence[Point], transport: str) -> list[list[Parameter]]:
    """Short messages may be held back by the link, or by slow hosts. A parameter that limits
    nothing has no slope, so no fit finds its way from the one guess to the other."""
    peak = _peak_bytes_per_second(points)
    most = min(_quickest(points, Pattern.BANDWIDTH), _one_way(points) / 3)
    usual = 3 * _usual_latency(transport)
    slow_link = _guess(points, transport, peak, min(most, usual))
    if most <= usual:
        return [slow_link]
    longest = max(points, key=lambda point: point.row.bytes)
    return [slow_link,
            _guess(points, transport, max(peak, longest.row.bytes / longest.seconds), most)]


class _Model:
    """Simulates every point, as a function of the logarithms of the parameters over the guesses."""

    def __init__(self, points: Sequence[Point], parameters: Sequence[Parameter],
                 given: Mapping[str, object], window: int) -> None:
        self.points, self.parameters, self.given, self.window = points, parameters, given, window
        self.known: dict[tuple[str, ...], list[Point]] = {}

    def values(self, shifts: Vector) -> dict[str, str]:
        return {key: parameter.written(shift) for parameter, shift in zip(self.parameters, shifts)
                for key in parameter.keys if key not in self.given}

    def predict(self, shifts: Vector) -> list[Point]:
        values = self.values(shifts)
        name = tuple(values.values())
        if name not in self.known:
            self.known[name] = fit_patterns.simulate({**values, **self.given}, self.points,
                                                     self.window)
        return self.known[name]

    def errors(self, shifts: Vector) -> Vector:
        return np.array([math.log(predicted.seconds / point.seconds)
                         for predicted, point in zip(self.predict(shifts), self.points)])

    def slopes(self, shifts: Vector) -> Vector:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            moved = list(pool.map(self.errors, shifts + DERIVATIVE_STEP * np.eye(len(shifts))))
        return np.array((moved - self.errors(shifts)).T / DERIVATIVE_STEP)


def _residuals(errors: Vector, shifts: Vector) -> Vector:
    return np.append(errors, PULL_TO_GUESS * shifts)


def _loss(errors: Vector, shifts: Vector) -> float:
    return float(np.sum(np.hypot(_residuals(errors, shifts), NOISE) - NOISE))


def _best_move(errors: Vector, slopes: Vector, shifts: Vector, reach: float) -> Vector:
    """Where the loss would be least if the slopes held."""
    return np.array(least_squares(lambda move: _residuals(errors + slopes @ move, shifts + move),
                                  np.zeros(len(shifts)), bounds=(-reach, reach), loss="soft_l1",
                                  f_scale=NOISE).x)


def _solve(model: _Model, chosen: list[int], shifts: Vector) -> Vector:
    """Gauss-Newton within a trust region. Slopes are dear, so it stops once little is promised."""
    reach = 1.0
    for _ in range(MOST_STEPS):
        errors, slopes = model.errors(shifts)[chosen], model.slopes(shifts)[chosen]
        loss = _loss(errors, shifts)
        move = _best_move(errors, slopes, shifts, reach)
        if _loss(errors + slopes @ move, shifts + move) > loss - LEAST_GAIN * len(chosen):
            break
        if _loss(model.errors(shifts + move)[chosen], shifts + move) < loss:
            shifts = shifts + move
        else:
            reach /= 3
    return shifts


def _solve_best(models: Sequence[_Model], chosen: list[int]) -> tuple[_Model, Vector]:
    """Tries the next guess only while the fit is poor."""
    tried = []
    for model in models:
        shifts = _solve(model, chosen, np.zeros(len(model.parameters)))
        tried.append((_loss(model.errors(shifts)[chosen], shifts), model, shifts))
        if tried[-1][0] < POOR_LOSS * len(chosen):
            break
    return min(tried, key=lambda attempt: attempt[0])[1:]


def _uncertainty(model: _Model, shifts: Vector) -> dict[str, float]:
    """Two standard errors, with the other parameters free to make up for each, and without
    the one point that says most."""
    errors = model.errors(shifts)
    slopes = model.slopes(shifts) / np.maximum(np.abs(errors), NOISE)[:, np.newaxis]
    information = slopes.T @ slopes + 1e-6 * np.eye(len(shifts))
    variances = np.max([np.diag(np.linalg.inv(information - np.outer(row, row)))
                        for row in slopes], axis=0)
    return {key: math.exp(2 * math.sqrt(variance)) if variance < 4 else math.inf
            for parameter, variance in zip(model.parameters, variances)
            for key in parameter.keys if key not in model.given}


def _every_other(points: Sequence[Point]) -> list[int]:
    """The indices of each pattern's first, third... point."""
    return sorted(index for pattern in Pattern for index in
                  [index for index, point in enumerate(points) if point.pattern is pattern][::2])


def fit(points: Sequence[Point], transport: str, given: Mapping[str, object], window: int) -> Fit:
    """`given` has keys of the platform that are not to be fitted."""
    kept = _every_other(points)
    models = [_Model(points, [parameter for parameter in parameters
                              if not all(key in given for key in parameter.keys)], given, window)
              for parameters in guesses([points[index] for index in kept], transport)]
    if not models[0].parameters:
        predicted = models[0].predict(np.zeros(0))
        return Fit({}, {}, predicted, dict(enumerate(predicted)))
    model, shifts = _solve_best(models, kept)
    left_out = {index: point for index, point in enumerate(model.predict(shifts))
                if index not in kept}
    shifts = _solve(model, list(range(len(points))), shifts)
    return Fit(model.values(shifts), _uncertainty(model, shifts), model.predict(shifts), left_out)
