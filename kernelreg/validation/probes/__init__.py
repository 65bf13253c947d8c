"""The samples on which a kernel is tried, for each domain."""

from kernelreg.data import domains
from kernelreg.data.domains import Domain
from kernelreg.data.samples import Samples
from kernelreg.validation.probes.objects import (
    CategorySpace,
    ExampleSpace,
    GraphSpace,
    SeriesSpace,
    SetSpace,
    StringSpace,
)
from kernelreg.validation.probes.space import Space
from kernelreg.validation.probes.vectors import VectorSpace

SPACES: dict[type[Domain], type[Space]] = {
    domains.Vectors: VectorSpace,
    domains.Strings: StringSpace,
    domains.Sets: SetSpace,
    domains.Series: SeriesSpace,
    domains.Categories: CategorySpace,
    domains.Graphs: GraphSpace,
}


def space_for(domain: Domain, like: Samples | None = None, seed: int = 0) -> Space:
    """The probes of a domain. Checked samples `like` supply what it leaves open: width, letters, items."""
    kind = next((SPACES[cls] for cls in type(domain).__mro__ if cls in SPACES), ExampleSpace)
    return kind(domain, like, seed)
