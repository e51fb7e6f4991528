"""The winners that a wrapped kernel uses. They are those of `autotune run --apply`, so each is proved."""

import ctypes
import os
from collections.abc import Callable, Hashable
from typing import Any

from autotune_cuda._call import Call, Shape
from autotune_cuda._engine import Settings, tune_call
from autotune_cuda._errors import warn
from autotune_cuda._library import Bytes, CShape, ask, library

MOST_REMEMBERED_LAUNCHES = 4096


class Winners:
    """A wrapper looks in `launches` each time, and calls `tuned_shape` and `remember` for a new shape."""

    def __init__(self, settings: Settings) -> None:
        self.launches: dict[Hashable, Any] = {}
        self.current_device = library().autotune_python_current_device
        self._settings = settings
        self._failed_symbols: set[str] = set()
        self._warnings: set[str] = set()

    def remember(self, key: Hashable, launch: Any) -> None:
        if len(self.launches) >= MOST_REMEMBERED_LAUNCHES:
            self.launches.clear()
        self.launches[key] = launch

    def tuned_shape(self, make_call: Callable[[], Call]) -> Shape | None:
        """Tunes the call unless a near one was tuned. It returns None after any failure, and only warns."""
        try:
            call = make_call()
            if (best := self._stored(call)) is not None or call.symbol in self._failed_symbols:
                return best
            return self._tune(call)
        except Exception as error:
            if str(error) not in self._warnings:
                warn(f"this kernel is launched as it is: {error}")
            self._warnings.add(str(error))
            return None

    def _tune(self, call: Call) -> Shape | None:
        # The program must not pay for a failed tuning at every size, so only success takes this back.
        self._failed_symbols.add(call.symbol)
        result = tune_call(call, self._settings)
        best = self._stored(call)
        if best is not None:
            self._failed_symbols.discard(call.symbol)
        if best == call.shape and result.block_freedom != "any" and result.speedup > 1.02:
            warn(
                f"{result.kernel} is {result.speedup:.2f}x as fast with grid {result.grid} and block "
                f"{result.block}. That is not applied, since it is not proved for other arguments: "
                f"{result.block_freedom_reason}. `autotune.tune` returns such a launch."
            )
        return best

    def _stored(self, call: Call) -> Shape | None:
        shape = CShape(*call.shape)
        kernel = os.fsencode(self._settings.profiles), call.symbol.encode(), Bytes.of(call.code[0])
        is_tuned = ask("apply", *kernel, ctypes.byref(shape))
        return Shape(tuple(shape.grid), tuple(shape.block), shape.shared_bytes) if is_tuned else None
