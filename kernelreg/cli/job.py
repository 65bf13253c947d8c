"""What `train` and `tune` are both told."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernelreg.cli.outputs import check_outputs
from kernelreg.tables.reading.settings import Reading, Roles

if TYPE_CHECKING:
    from kernelreg.jobs.training import Trainer


@dataclass(frozen=True)
class Job:
    data: str
    task: str | None
    scale: str | None
    test: str | None
    model: Path | None
    as_json: bool
    roles: Roles
    params: dict[str, Any]
    reading: Reading

    def trainers(self, specs: Sequence[str], plot: Path | None) -> dict[str, "Trainer"]:
        """One for each kernel, or for one that suits the file. The quick checks come first."""
        check_outputs(self.model, plot, inputs=(self.data, self.test))
        from kernelreg.jobs.dataset import TrainingFile
        from kernelreg.jobs.training import Trainer
        from kernelreg.registry.source import resolve

        kernels = {spec: resolve(spec) for spec in specs}
        source = TrainingFile.read(self.data, self.roles, self.reading, self.task)
        kernels = kernels or {source.default_kernel: resolve(source.default_kernel)}
        return {
            spec: Trainer(source.dataset(kernel, self.scale), self.params, self.scale != "none")
            for spec, kernel in kernels.items()
        }

    def save(self, fitted: Any) -> None:
        from kernelreg.models.files import save

        if self.model:
            save(fitted, self.model)
