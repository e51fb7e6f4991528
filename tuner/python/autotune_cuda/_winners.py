"""The winners that a wrapped kernel uses. They are those of `autotune run --apply`, so each is proved."""

import ctypes
import os
import warnings
from collections.abc import Hashable
from typing import Any

from autotune_cuda._call import Call, Shape
from autotune_cuda._engine import Settings, tune_call
from autotune_cuda._errors import Error
from autotune_cuda._library import Bytes, CShape, check, library

MOST_KNOWN = 4096


class Winners:
    """A wrapper looks in `known` at each launch. Only for a new shape does it call `find` and `remember`."""

    def __init__(self, settings: Settings) -> None:
        self.known: dict[Hashable, Any] = {}
        self.current_device = library().autotune_python_current_device
        self._settings = settings
        self._failed: set[str] = set()

    def remember(self, key: Hashable, launch: Any) -> None:
        if len(self.known) >= MOST_KNOWN:
            self.known.clear()
        self.known[key] = launch

    def find(self, call: Call) -> Shape:
        """Returns the shape to launch. It first tunes the call, unless a near one was tuned."""
        best = self._stored(call)
        if best is not None or call.symbol in self._failed:
            return best or call.shape
        try:
            result = tune_call(call, self._settings)
        except Error as error:
            # The program's own launch still works, and it must not pay for a failed tuning at every size.
            self._failed.add(call.symbol)
            warnings.warn(f"autotune leaves this kernel as it is: {error}", stacklevel=3)
            return call.shape
        best = self._stored(call)
        if best is None:  # The budget ran out, and the command has warned of that.
            self._failed.add(call.symbol)
            return call.shape
        if best == call.shape and result.block_freedom != "any" and result.speedup > 1.02:
            warnings.warn(
                f"{result.kernel} is {result.speedup:.2f}x as fast with grid {result.grid} and block "
                f"{result.block}. That is not applied, since it is not proved for other arguments: "
                f"{result.block_freedom_reason}. `autotune.tune` returns such a launch.",
                stacklevel=3,
            )
        return best

    def _stored(self, call: Call) -> Shape | None:
        shape, is_tuned = CShape(*call.shape), ctypes.c_bool()
        check(
            library().autotune_python_apply(
                os.fsencode(self._settings.profiles),
                call.symbol.encode(),
                Bytes.of(call.code[0]),
                ctypes.byref(shape),
                ctypes.byref(is_tuned),
            )
        )
        return Shape(tuple(shape.grid), tuple(shape.block), shape.shared_bytes) if is_tuned else None
