import numpy as np
import pytest


@pytest.fixture(autouse=True)
def own_draws(request, monkeypatch):
    """A test's draws from its module's `rng` must not depend on which tests ran before it."""
    if hasattr(request.module, "rng"):
        monkeypatch.setattr(request.module, "rng", np.random.default_rng(list(request.node.name.encode())))
