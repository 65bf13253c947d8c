"""What a kernel takes: each domain checks data and brings it into one canonical form."""

from dataclasses import replace

from kernelreg.data.domains.base import Domain, Use
from kernelreg.data.domains.mixed import Mixed
from kernelreg.data.domains.objects import Categories, Graphs, Sets, Strings, strings
from kernelreg.data.domains.series import Series
from kernelreg.data.domains.undeclared import RowNumbers, Undeclared, is_table
from kernelreg.data.domains.vectors import VECTOR_KINDS, GramRows, Vectors, numeric_table, refuse_times
from kernelreg.errors import InputError, suggestion

__all__ = [
    "VECTOR_KINDS",
    "Categories",
    "Domain",
    "GramRows",
    "Graphs",
    "Mixed",
    "RowNumbers",
    "Series",
    "Sets",
    "Strings",
    "Undeclared",
    "Use",
    "Vectors",
    "as_domain",
    "is_table",
    "numeric_table",
    "refuse_times",
    "strings",
]


def as_domain(domain: str | Domain, dim: int | None = None) -> Domain:
    named = {kind: Vectors(kind) for kind in VECTOR_KINDS} | {
        each.name: each for each in (Strings(), Sets(), Series(), Graphs(), Categories())
    }
    if not isinstance(domain, Domain):
        if domain not in named:
            raise InputError(f"Unknown domain {domain!r}.{suggestion(str(domain), named)}")
        domain = named[domain]
    if dim is None:
        return domain
    if not isinstance(domain, Vectors) or not isinstance(dim, int) or dim < 1:
        raise InputError(f"dim={dim!r} needs a domain of vectors and a whole number above zero.")
    return replace(domain, dim=dim)
