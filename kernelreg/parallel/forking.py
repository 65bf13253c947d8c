"""A forked child inherits each lock as it stands, but not the thread that would release it."""

import functools
import os
from typing import TYPE_CHECKING, Any, TypeVar

Value = TypeVar("Value")
Lock = TypeVar("Lock", bound=Any)


class cached_property(functools.cached_property[Value]):
    """Without the lock that Python 3.11 shares among all instances. Two threads may both compute a value."""

    if not TYPE_CHECKING:  # its types are its base's

        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))


def whole_across_forks(lock: Lock) -> Lock:
    """Make a fork wait until no other thread holds this lock."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


def free_after_forks(lock: Lock) -> Lock:
    """Give a child this lock unheld: for one that a fork cannot safely wait for."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lock._at_fork_reinit)
    return lock
