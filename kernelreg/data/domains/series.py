"""Time series of any length, with one channel or several."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kernelreg.data.domains.base import Domain
from kernelreg.data.samples import Array, Samples, objects
from kernelreg.errors import InputError, RowError

SAY_WHICH = "kernelreg.series(X, time_axis=...) says which axis is time"


@dataclass(frozen=True, eq=False)
class Series(Domain):
    """A sample is 1-D, or time × channels. NaN at its end is padding."""

    name: str = "series"
    channels: int | None = None
    time_axis: int | None = None  # of a sample as it is given

    def like(self, known: Samples) -> Self:
        return replace(self, channels=channels_of(known[0])) if len(known) else self

    def sample(self, x: Any) -> Array:
        values = _numbers(x)
        if values.ndim == 2:
            values = np.ascontiguousarray(values.T if self.time_axis else values)
            values = values[:, 0] if values.shape[1] == 1 else values
        if not np.isfinite(values).all():
            filled = np.flatnonzero(~np.isnan(values).reshape(len(values), -1).all(axis=1))
            values = values[: filled.max(initial=0) + 1]
            if not np.isfinite(values).all():
                raise InputError("has NaN or infinity before its end")
        if self.channels not in (None, channels_of(values)):
            raise InputError(f"has {channels_of(values)} channels, where the others have {self.channels}")
        return values

    def check(self, X: Any) -> Samples:
        # A 1-D array of objects is the canonical form, in which time comes first.
        canonical = isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1
        if self.time_axis is None and not canonical and isinstance(X, Iterable) and not isinstance(X, str):
            X = X if hasattr(X, "ndim") else list(X)
            return replace(self, time_axis=self._time_axis(X)).check(X)
        checked = super().check(X)
        if self.channels is None and len(set(map(channels_of, checked))) > 1:
            self.like(checked).check(checked)
        return checked

    def _time_axis(self, X: Any) -> int:
        """The one that the training data or NaN padding shows, or else the longer one."""
        tables = [] if getattr(X, "ndim", 1) == 2 else [_as_table(x) for x in X]
        if not (tables := [table for table in tables if table is not None]):
            return 0
        sizes = np.array([table.shape for table in tables])
        by_channels = [(sizes[:, 1 - axis] == self.channels).all() for axis in (0, 1)]
        by_padding = [any(np.isnan(table.take(-1, axis)).all() for table in tables) for axis in (0, 1)]
        for first, second in (by_channels, by_padding, sizes.sum(axis=0)):
            if first != second:
                return int(second > first)
        if sizes.max() > 1:
            raise RowError(0, f"has as many steps as channels, {sizes[0, 0]}", reason=SAY_WHICH)
        return 0


def channels_of(series: Array) -> int:
    return int(series.shape[1]) if series.ndim == 2 else 1


def _numbers(x: Any) -> Array:
    try:
        values = np.asarray(x, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError("is not a sequence of numbers") from None
    if values.ndim not in (1, 2) or not values.size:
        raise InputError("is not a sequence of at least one number, or a table of steps and channels")
    return values


def _as_table(x: Any) -> Array | None:
    try:
        return values if (values := _numbers(x)).ndim == 2 else None
    except InputError:  # reported with its row, later
        return None


def series(X: Any, time_axis: int) -> Samples:
    """Series of several channels, where time is axis 1 of X (as in tslearn) or axis 2 (as in aeon)."""
    if time_axis not in (1, 2, -1, -2):
        raise InputError(f"time_axis is 1 for (series, time, channels) or 2 for aeon's, not {time_axis!r}.")
    return Series(time_axis=time_axis % 3 - 1).check(objects(X))
