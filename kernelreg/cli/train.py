"""`kernelreg train`."""

from pathlib import Path
from typing import Annotated, Any

from kernelreg.cli import options
from kernelreg.cli.options import Data, Json, ModelFile, Scale, Task, Test, grouped, option
from kernelreg.cli.progress import showing_progress
from kernelreg.cli.summary import print_summary
from kernelreg.files.atomic import require_writable
from kernelreg.files.roles import Roles
from kernelreg.files.table import Reading


@grouped(roles=options.role_options, params=options.svm_options, reading=options.reading_options)
def train(
    data: Data,
    *,
    kernel: Annotated[str, option("SPEC", "A name, an expression or FILE.py:NAME. [rbf]")] = "rbf",
    task: Task = None,
    scale: Scale = None,
    test: Test = None,
    cv: Annotated[int | None, option("N", "Score by N-fold cross-validation too.", min=2)] = None,
    model: ModelFile = None,
    plot: Annotated[Path | None, option("FILE", "Draw the model into a .png, .svg or .pdf.")] = None,
    as_json: Json = False,
    roles: Roles,
    params: dict[str, Any],
    reading: Reading,
) -> None:
    """Train a model on a data file, and score it.

    \b
    Examples:
      kernelreg train penguins.csv --target species --cv 5 --model penguins.model
      kernelreg train houses.xlsx --target price -C 10 --plot fit.png
      kernelreg train messages.tsv --kernel "normalized(spectrum)" --class-weight balanced
      kernelreg train a.libsvm --test b.libsvm --scale minmax --kernel "rbf(gamma=2)" -C 2
      kernelreg train readings.csv --task one-class --nu 0.05
    """
    check_outputs(model, plot, data, test)
    from kernelreg.files.dataset import Source
    from kernelreg.files.models import save
    from kernelreg.files.training import Trainer
    from kernelreg.registry.source import resolve

    with showing_progress():
        chosen = resolve(kernel)
        trainer = Trainer(
            Source.read(data, roles, reading, task).dataset(chosen, scale), params, scale != "none"
        )
        held_out, folds = trainer.read_test(test, reading), trainer.folds(cv) if cv else None
        fitted = trainer.fit()
        if model:
            save(fitted, model)
        summary = trainer.summary(fitted, folds, held_out)
    print_summary(summary, model, as_json)
    if plot:
        from kernelreg import plots

        plots.write(plots.picture(fitted, trainer.data.table, trainer.data.y), plot)


def check_outputs(model: Path | None, plot: Path | None, *inputs: str | None) -> None:
    """Before any work is done."""
    if model:
        require_writable(model, inputs)
    if plot:
        from kernelreg import plots

        plots.require(plot)
        require_writable(plot, (*inputs, model))
