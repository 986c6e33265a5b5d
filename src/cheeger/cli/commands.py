"""The commands and their options. Each loads the library only when it runs."""

import importlib
from types import SimpleNamespace
from typing import Any

import click

from cheeger.cli import options
from cheeger.cli.terminal import Terminal
from cheeger.studies.catalogue import STUDIES


def _run(command: str, chosen: dict[str, Any]) -> None:
    with Terminal(as_json=chosen["as_json"]) as terminal:
        importlib.import_module(f"cheeger.cli.{command}").run(SimpleNamespace(**chosen), terminal)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="cheeger")
def main() -> None:
    """Measure borders in point clouds and masks, and find the cuts that divide them best.

    \b
    Examples:
      cheeger demo
      cheeger perimeter cells.csv --label Tissue --plot border.png
      cheeger cut mesh.graph --output mesh.part
      cheeger cluster embeddings.npy -k 10 --output clusters.npy
    """


@main.command()
@options.results("The answers, as .csv or .parquet.", "A figure of both jobs.")
def demo(**chosen: Any) -> None:
    """Run both main jobs on samples whose answers are known."""
    _run("demo", chosen)


@main.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.CLOUD)
@options.columns
@click.option("--inside", metavar="VALUE", multiple=True, help="The class, or A,B, to go around.")
@click.option("--outside", metavar="VALUE", multiple=True, help="Its other side.  [default: rest]")
@click.option("--by", metavar="COLUMN", help="What tells slides apart.  [default: by its name]")
@click.option("--scale", type=options.positives, metavar="S", help="Smooth at S, or at 5,10,20.")
@click.option("--at-most", type=click.FloatRange(0), metavar="RHO", help="Test against a bound.")
@click.option(
    "--method",
    type=click.Choice(["auto", "graph"]),
    default="auto",
    help="The most accurate method, or the count of cut edges.",
)
@click.option("--radius", type=options.positive, metavar="R", help="The graph method's radius.")
@click.option("--volume", type=options.positive, metavar="V", help="Uniform points fill this.")
@click.option("--spacing", type=options.positives, metavar="Z,Y,X", help="A mask's voxel size.")
@click.option("--threshold", type=float, metavar="T", help="Pixels above T are inside.")
@click.option("--periodic", is_flag=True, help="Join the opposite faces of a mask.")
@options.geometry
@options.reading
@options.dask
@click.option("--distances", type=options.TARGET, help="Every row with its signed distance.")
@options.results(
    "As .csv or .parquet, the rows with their signed distances or, for several results, a table "
    "of them. As .geojson or .ply, the border.",
    "A figure. For several slides or frames it is their summary, or one for each if its name "
    "holds {}. May be repeated.",
)
def perimeter(**chosen: Any) -> None:
    """Measure the border between classes of points, or in a mask.

    With more than two classes and no --inside, every pair is measured.

    \b
    Examples:
      cheeger perimeter cells.csv --label Tissue --inside Tumor --scale 10 --plot border.png
      cheeger perimeter cohort.csv --label Tissue --inside Tumor --by Slide --scale 10 \\
          --output borders.csv --distances cells.csv --plot "overlays/{}.png"
      cheeger perimeter run.lammpstrj --inside 1,2 --plot area.png
      cheeger perimeter pores.tif --spacing 2,0.5,0.5
      cheeger perimeter survey/ --inside 2 --workers 4 --memory-limit 4GB
    """
    _run("perimeter", chosen)


@main.command()
@click.argument("file", type=options.CLOUD)
@options.columns
@click.option(
    "--objective",
    type=click.Choice(["cheeger", "ratio", "normalized", "conductance", "modularity"]),
    default="cheeger",
    metavar="NAME",
    help="cheeger (the default), ratio, normalized, conductance or modularity.",
)
@options.effort
@click.option("--radius", type=options.positive, metavar="R", help="Join points this close.")
@options.neighbours
@click.option(
    "--kernel",
    type=click.Choice(["indicator", "triangular", "epanechnikov", "gaussian"]),
    metavar="NAME",
    help="An edge's weight: indicator (the default), triangular, epanechnikov or gaussian.",
)
@options.min_size
@options.unweighted
@click.option("--gamma", type=options.positive, metavar="G", help="Modularity's weight on balance.")
@click.option("--lower-bound", is_flag=True, help="Also find a value that no cut can beat.")
@options.geometry
@options.seed
@options.reading
@options.dask
@options.results(
    "The rows with their sides, as .csv or .parquet, or the sides alone, as .npy or METIS's .part.",
    "A figure of the two sides.",
)
def cut(**chosen: Any) -> None:
    """Divide points or a graph in two, at the narrowest neck.

    \b
    Examples:
      cheeger cut points.csv --output sides.csv --plot cut.png
      cheeger cut mesh.mtx --effort best --output mesh.part
      cheeger cut friends.edges --objective conductance --min-size 0.1
      cheeger cut "tiles/*.laz" --workers 4 --memory-limit 4GB --output sides.parquet
    """
    _run("cut", chosen)


@main.command()
@click.argument("file", type=options.FILE)
@click.option(
    "-k",
    "--n-clusters",
    type=options.count_or_auto,
    metavar="K",
    help="The number of clusters, or 'auto'.",
)
@options.columns
@click.option("--metric", type=click.Choice(["euclidean", "cosine"]), help="The distance.")
@click.option(
    "--objective", type=click.Choice(["cheeger", "ratio", "normalized"]), help="What to minimise."
)
@options.effort
@options.neighbours
@options.min_size
@options.unweighted
@click.option(
    "--saved",
    type=options.FILE,
    help="Take the clusters from an earlier --output, in place of -k.",
)
@click.option(
    "--predict",
    type=(options.FILE, options.TARGET),
    metavar="NEW OUTPUT",
    multiple=True,
    help="Label the rows of NEW too, and write them to OUTPUT.",
)
@options.seed
@options.reading
@options.results(
    "The rows with their clusters, as .csv or .parquet, or the clusters alone, as .npy or .part.",
    "A figure of the clusters.",
)
def cluster(**chosen: Any) -> None:
    """Divide points or a graph into clusters.

    A column of labels is kept out of the features, and the clusters are compared with it.

    \b
    Examples:
      cheeger cluster points.csv -k auto --plot clusters.png
      cheeger cluster vectors.npy -k 50 --metric cosine --output clusters.npy
      cheeger cluster vectors.npy --saved clusters.npy --metric cosine \\
          --predict new.npy new-clusters.npy
    """
    _run("cluster", chosen)


@main.command()
@click.argument("file", type=options.FILE)
@options.columns
@click.option("--profile", is_flag=True, help="Give the least perimeter at each share of volume.")
@options.geometry
@options.seed
@options.reading
@options.results(
    "The rows with their sides, or the profile, as .csv or .parquet.",
    "A figure of the cut, or of the profile.",
)
def constant(**chosen: Any) -> None:
    """Estimate the Cheeger constant of the shape that points sample.

    It is the least perimeter over the smaller volume, in 1/length.

    \b
    Examples:
      cheeger constant hand.obj --plot neck.png
      cheeger constant points.csv --profile --plot profile.png
    """
    _run("constant", chosen)


@main.command(
    epilog="\b\nStudies:\n" + "\n".join(f"  {name:<15}{about}" for name, about in STUDIES.items())
)
@click.argument("name", metavar="NAME", type=click.Choice(list(STUDIES)))
@click.option("--full", is_flag=True, help="Take larger samples, and more of them.")
@click.option("--shape", metavar="NAME", help="A class of cheeger.shapes, such as Flower.")
@click.option("--dim", type=click.IntRange(1), metavar="N", help="The dimension of that shape.")
@options.seed
@options.results("The measurements, as .csv or .parquet.", "A figure of them.")
def study(**chosen: Any) -> None:
    """Test a theorem by experiment.

    \b
    Examples:
      cheeger study bias --plot bias.png
      cheeger study coverage --shape Ellipsoid --dim 3
    """
    _run("study", chosen)
