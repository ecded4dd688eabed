"""nutpie, without the wait for Matplotlib.

nutpie imports the whole of ArviZ, plots included, for a conversion that only `pm.sample` asks of
it. So it is given a module that imports ArviZ on first use. Everyone else gets ArviZ itself.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

__all__ = ["CompiledPyMCModel", "nutpie"]


class _Deferred(ModuleType):
    def __getattr__(self, attribute: str) -> object:
        if sys.modules.get(self.__name__) is self:
            raise AttributeError(f"{self.__name__}.{attribute} is not there until the import ends")
        return getattr(import_module(self.__name__), attribute)


@contextmanager
def deferred(name: str) -> Iterator[None]:
    """Within this, importing that module costs nothing.

    `importlib`'s lazy modules stay in `sys.modules`, where any scan could load one half-way through
    the import of a library that it needs.
    """
    module = sys.modules.setdefault(name, _Deferred(name))
    try:
        yield
    finally:
        if isinstance(module, _Deferred):
            del sys.modules[name]


with deferred("arviz"):
    import nutpie
    from nutpie.compile_pymc import CompiledPyMCModel
