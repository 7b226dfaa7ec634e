"""Running something once another package has been imported, without importing it.

skl2onnx needs this. It does look for `onnx_converter` on an estimator, but it finds a classifier's options,
its ZipMap and the members of a meta-estimator only by their class, in its own registry.
"""

import sys
from collections.abc import Callable
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


def once_imported(package: str, action: Callable[[], object]) -> None:
    if package in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, _Watcher(package, action))


class _Watcher(MetaPathFinder):
    def __init__(self, package: str, action: Callable[[], object]) -> None:
        self._package, self._action = package, action

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == self._package else None
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_act(module: ModuleType) -> None:
                load(module)
                if module.__name__ == name:  # a loader may serve several modules
                    self._action()

            spec.loader.exec_module = load_and_act  # type: ignore[method-assign]
        return spec
