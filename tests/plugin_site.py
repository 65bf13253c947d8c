"""A folder of installed distributions, found through real entry points."""

import sys
from textwrap import dedent

import pytest

from kernelreg import registry
from kernelreg.registry import plugins


def offering(*names, formula="float(x @ y)"):
    """The source of a plugin that offers kernels of these names."""
    kernels = ", ".join(f"kernelreg.kernel(lambda x, y: {formula}, name={name!r}, dim=1)" for name in names)
    return f"import kernelreg\n@kernelreg.hookimpl\ndef kernelreg_kernels():\n    return [{kernels}]\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """`install(distribution, source)` adds a plugin. The registry forgets it after the test."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(plugins, "_loaded", {})
    monkeypatch.setattr(registry, "_registered", {})
    monkeypatch.delenv(plugins.SWITCH, raising=False)
    modules = []

    def install(distribution, source):
        module = distribution.replace("-", "_")
        modules.append(module)
        (tmp_path / f"{module}.py").write_text(dedent(source), encoding="utf-8")
        info = tmp_path / f"{module}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[kernelreg]\nkernels = {module}\n")
        monkeypatch.syspath_prepend(tmp_path)  # which clears the importers' caches

    yield install
    for module in modules:
        sys.modules.pop(module, None)
