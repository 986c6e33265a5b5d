"""The options that several commands share."""

import glob
import math
import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(exists=True, allow_dash=True)
TARGET = click.Path(dir_okay=False, writable=True)


class _Cloud(click.Path):
    """A file, a folder, or a pattern that matches something."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not os.path.exists(value) and next(glob.iglob(value, recursive=True), None):
            return value
        return super().convert(value, param, ctx)


CLOUD = _Cloud(exists=True, allow_dash=True)


def positive(text: str) -> float:
    """Parse a finite number above zero."""
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise click.BadParameter(f"{text!r} is not a positive number.")
    return number


def positives(text: str) -> tuple[float, ...]:
    """Parse positive numbers separated by commas."""
    return tuple(map(positive, text.split(",")))


def count_or_auto(text: str) -> int | str:
    """Parse a number of clusters."""
    if text != "auto" and not (text.isdecimal() and int(text) > 0):
        raise click.BadParameter(f"{text!r} is neither a positive whole number nor 'auto'.")
    return text if text == "auto" else int(text)


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Join options into one decorator, which lists them in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


columns = together(
    click.option("--columns", metavar="X,Y", help="The coordinates: names, or numbers like 2-17."),
    click.option("--label", metavar="COLUMN", help="The column of classes."),
)
reading = together(
    click.option(
        "--frame", type=click.IntRange(0), metavar="N", help="Take one frame or slide, from 0."
    ),
    click.option("--pool", is_flag=True, help="Take all the slides or sections of a table as one."),
    click.option("--key", help="The array of .npz, obsm entry of .h5ad or sheet of .xlsx."),
    click.option("--format", metavar="KIND", help="Read as this extension, 'edges' or 'points'."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--skip-incomplete", is_flag=True, help="Leave out rows that lack a coordinate."),
    click.option(
        "--samples",
        type=click.IntRange(1),
        metavar="N",
        help="Points to sample from a mesh.  [default: 100000]",
    ),
)
geometry = together(
    click.option("--dim", type=click.IntRange(1), metavar="N", help="The intrinsic dimension."),
    click.option("--box", type=positives, metavar="A,B,C", help="The sides of a periodic box."),
)
dask = together(
    click.option("--workers", type=click.IntRange(1), metavar="N", help="Start N Dask workers."),
    click.option("--memory-limit", metavar="SIZE", help="For each of them, such as 2GB."),
    click.option("--scheduler", metavar="ADDRESS", help="Join this Dask cluster instead."),
)
effort = click.option(
    "--effort",
    type=click.Choice(["fast", "default", "best"]),
    help="How hard to search.",
)
neighbours = click.option(
    "--n-neighbors", type=click.IntRange(1), metavar="K", help="Join each point to K neighbours."
)
min_size = click.option(
    "--min-size",
    type=click.FloatRange(0, 0.5),
    metavar="SHARE",
    help="The least share of the points in a part.",
)
unweighted = click.option(
    "--unweighted", is_flag=True, help="Count each vertex of a METIS graph as 1."
)
seed = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="The random seed."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
jobs = click.option(
    "--jobs", "-j", type=click.IntRange(1), metavar="N", help="Threads.  [default: all]"
)


def results(output: str, plot: str) -> Callable[[Command], Command]:
    """Return the options that every command has, with what its files hold."""
    return together(
        click.option("--output", "-o", type=TARGET, help=output),
        click.option("--plot", type=TARGET, multiple=True, help=plot),
        as_json,
        jobs,
    )
