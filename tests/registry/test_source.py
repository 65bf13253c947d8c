import pytest

from kernelreg import InputError, get_kernel, validate
from kernelreg.registry.source import resolve

SOURCE = """
import kernelreg

open(__file__ + ".ran", "w").close()

def plain(x, y, *, factor=2.0):
    return factor * float(x @ y)

class Doubled(kernelreg.DotProduct):
    def profile(self, dot):
        return 2 * dot

named = kernelreg.kernel(plain, name="other")
number = 3
"""


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "my kernels.py"
    path.write_text(SOURCE)
    return path


@pytest.mark.parametrize(
    ("spec", "value"),
    [
        ("{}:plain", 2),
        ("{}:Doubled", 2),
        ("{}:doubled", 2),
        ("{}:other", 2),
        ("{}:plain(factor=5)", 5),
        ("linear + 3*{0}:named + normalized({0}:plain)", 8),
    ],
)
def test_a_file_stands_wherever_a_name_can(path, spec, value):
    assert resolve(spec.format(path))([1], [1]) == pytest.approx(value)


def test_the_registry_never_runs_a_file(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    path.rename("k.py")
    with pytest.raises(InputError):
        get_kernel("k.py:plain")
    assert not list(path.parent.glob("*.ran"))
    assert validate("k.py:Doubled").ok
    assert list(path.parent.glob("*.ran"))


def test_an_edit_is_seen_at_once(path):
    resolve(f"{path}:plain")
    path.write_text(SOURCE.replace("2.0", "3.0"))
    assert resolve(f"{path}:plain")([1], [1]) == 3


def test_each_failure_names_its_cause(path):
    with pytest.raises(InputError, match="Did you mean 'plain'"):
        resolve(f"{path}:plian")
    with pytest.raises(InputError, match="not a Kernel"):
        resolve(f"{path}:number")
    with pytest.raises(InputError, match=r"no file absent.py"):
        resolve("absent.py:k")
    path.write_text("raise SystemExit(0)")
    with pytest.raises(InputError, match="failed to load: SystemExit"):
        resolve(f"{path}:plain")
