"""What the jobs share: their sides, and a run that survives a bad specimen."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from cheeger._core.workers import Progress
from cheeger.batch.sides import Sides, choose_sides, classes_of
from cheeger.batch.specimens import Specimen
from cheeger.io import PointSet
from cheeger.io.errors import FAULTS, ChoiceError, refuse
from cheeger.io.images import Image

Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class Job(ABC, Generic[Result]):
    """A question to ask of each specimen.

    Parameters
    ----------
    inside, outside : label or sequence of labels, optional
        The classes on either side, in any letter case. By default the outside is all the rest.
    periodic : bool, default=False
        Joins the opposite faces of masks.
    dim, n_jobs, progress
        As in `cheeger.perimeter`.
    """

    inside: Any = None
    outside: Any = None
    periodic: bool = False
    dim: int | None = None
    n_jobs: int | None = None
    progress: Progress | None = None

    def run(self, specimens: Iterable[Specimen]) -> Iterator[tuple[Specimen, Result | None]]:
        """Yield each specimen with its result or, if one of several fails, with its `error`.

        A class may be absent from some files or frames, and its border there is 0. One that is
        absent from all of them was mistyped, which is an error.
        """
        seen: dict[Any, None] = {}
        names: dict[Any, str] = {}
        failed = False
        for specimen in specimens:
            try:
                if specimen.error or specimen.content is None:
                    raise specimen.error or ValueError("The specimen has no content.")
                classes = classes_of(content := specimen.content)
                seen |= dict.fromkeys(classes)
                names |= content.names if isinstance(content, Image) else {}
                whole = set(specimen.place) <= {"group"}  # the slides of a table share its classes
                sides = choose_sides(classes, self.inside, self.outside, strict=whole, names=names)
                result = self._measure(content, classes, sides)
            except FAULTS as error:
                mistaken = isinstance(error, ChoiceError) and "file" not in specimen.place
                if specimen.alone or mistaken:
                    raise
                failed = True
                yield specimen._replace(error=error), None
            else:
                yield specimen, result
        if not failed:
            choose_sides(list(seen), self.inside, self.outside, strict=True, names=names)

    @property
    def _sided(self) -> bool:
        """Whether a side was named."""
        return any(side not in (None, (), []) for side in (self.inside, self.outside))

    @abstractmethod
    def _measure(
        self, content: PointSet | Image, classes: tuple[Any, ...], sides: Sides | None
    ) -> Result:
        """Answer the question for one specimen."""

    def _settings(self, content: PointSet | Image) -> dict[str, Any]:
        """Return the keywords that every function on points, or on masks, takes."""
        shared = {"n_jobs": self.n_jobs, "progress": self.progress}
        if isinstance(content, Image):
            refuse("is for points, and this is a mask", dim=self.dim)
            return shared | {"spacing": content.spacing, "periodic": self.periodic}
        refuse("is for masks, and these are points", periodic=self.periodic)
        return shared | {"dim": self.dim, "domain": content.box}
