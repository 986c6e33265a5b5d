"""Words that figures and reports share. Matplotlib is not needed for them."""


def quantity(dim: int) -> str:
    """Return the word for the size of a border in `dim` dimensions."""
    return {1: "Crossings", 2: "Length", 3: "Area"}.get(dim, "Perimeter")
