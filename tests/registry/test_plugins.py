import sys

import numpy as np
import pytest

import kernelreg
from kernelreg import InputError, get_kernel, list_kernels, register
from kernelreg.registry import distribution_of
from kernelreg.registry.plugins import SWITCH, installed
from tests.plugin_site import install, offering  # noqa: F401

# ruff: noqa: F811 (the fixture is imported)


def test_a_plugin_is_found_and_knows_its_distribution(install):
    install("good-one", offering("mine"))
    assert get_kernel("2*mine + linear")([2], [3]) == 18
    assert list_kernels() == sorted(list_kernels())
    assert {"mine", "rbf"} <= set(list_kernels())
    assert (distribution_of("mine"), distribution_of("poly")) == ("good-one", "kernelreg")


HOOK = "import kernelreg\n@kernelreg.hookimpl\ndef "
BROKEN = {
    "raise RuntimeError('no luck')": "RuntimeError: no luck",
    "import sys; sys.exit(3)": "SystemExit",
    "def (": "SyntaxError",
    "import not_installed_anywhere": "not_installed_anywhere",
    "def kernelreg_kernels(): return []": "hookimpl",
    HOOK + "kernelreg_kernel(): return []": "unknown hook 'kernelreg_kernel'",
    HOOK + "kernelreg_kernels(extra): return []": "extra",
    HOOK + "kernelreg_kernels(): return 1 / 0": "ZeroDivisionError",
    HOOK + "kernelreg_kernels(): yield 1 / 0": "ZeroDivisionError",
    HOOK + "kernelreg_kernels(): pass": "gives no kernels",
    HOOK + "kernelreg_kernels(): return [max]": "kernelreg.kernel(f)",
    HOOK + "kernelreg_kernels(): return [kernelreg.get_kernel('its_own')]": "Unknown kernel",
    offering("rbf"): "belongs to a built-in",
    offering("clip"): "belongs to a built-in",
}


@pytest.mark.parametrize("source", BROKEN, ids=BROKEN.values())
def test_a_broken_plugin_is_reported_and_harms_nothing_else(install, source):
    install("a-broken", source)
    install("z-good", offering("mine"))
    assert get_kernel("mine")([2], [3]) == 6
    assert get_kernel("rbf")([0], [1]) == pytest.approx(np.exp(-1))
    (broken,) = [plugin for plugin in installed() if plugin.error]
    assert broken.distribution == "a-broken"
    assert BROKEN[source] in broken.error
    with pytest.raises(InputError, match="a-broken is broken"):
        get_kernel("absent")


def test_two_kernels_of_one_name_never_shadow(install):
    install("first-dist", offering("twin"))
    install("second-dist", offering("twin", formula="2 * float(x @ y)"))
    with pytest.raises(InputError, match=r"first-dist and second-dist.*first_dist.twin or second_dist.twin"):
        get_kernel("twin")
    picked = get_kernel("second_dist.twin")
    assert picked([1], [1]) == get_kernel(repr(picked))([1], [1]) == 2
    assert {"first_dist.twin", "second_dist.twin"} <= set(list_kernels())


def test_a_built_in_imports_no_plugin(install):
    install("slow", offering("mine"))
    get_kernel("rbf(gamma=2) + clip(poly)")
    assert "slow" not in sys.modules
    get_kernel("mine")
    assert "slow" in sys.modules


def test_plugins_can_be_switched_off(install, monkeypatch):
    install("good", offering("mine"))
    monkeypatch.setenv(SWITCH, "1")
    assert "mine" not in list_kernels()


def test_a_plugin_installed_later_is_found(install):
    list_kernels()
    install("late", offering("mine"))
    assert get_kernel("mine").name == "mine"


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'laplacian'"):
        get_kernel("laplacain")


def run_cell(module, factor):
    source = f"register(kernel(lambda x, y: {factor} * float(x @ y), name='cell'))"
    exec(source, {"__name__": module, "register": register, "kernel": kernelreg.kernel})


def test_a_cell_replaces_its_own_kernel_and_no_other(install):
    run_cell("notebook", 1)
    run_cell("notebook", 2)
    with pytest.raises(InputError, match="registered by notebook"):
        run_cell("elsewhere", 3)
    assert get_kernel("cell")([1], [1]) == 2
    assert distribution_of("cell") is None
    with pytest.raises(InputError, match="built-in"):
        register(kernelreg.kernel(np.dot, name="poly"))


def test_a_registered_kernel_does_not_shadow_a_plugin(install):
    install("good", offering("cell"))
    run_cell("notebook", 2)
    with pytest.raises(InputError, match=r"good.cell or local.cell"):
        get_kernel("cell")
    assert get_kernel("local.cell")([1], [1]) == 2
