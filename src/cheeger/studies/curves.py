"""The measurements that a study records, and the plots that they belong to."""

import math
from typing import NamedTuple

from cheeger._core.arrays import Floats
from cheeger.studies.statistics import Statistic


class Panel(NamedTuple):
    """The title and the axes of one plot. `level` is a value to mark by a line."""

    title: str
    x: str
    y: str
    logarithmic: bool = True
    level: float | None = None


class Curve(NamedTuple):
    """A series of measurements, and how its exponent should stand to a predicted `slope`."""

    panel: Panel
    label: str
    x: Floats
    y: Statistic
    relation: str = ""
    slope: float = math.nan
