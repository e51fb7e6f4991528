"""Keeps the process that runs the trials between two tunings, which spares each the start of a CUDA context.

Each `autotune tune` borrows it, and frees its buffers and kernels before letting go of the GPU's lock.
It ends by itself after an idle minute.
"""

import contextlib
import os
import signal
import socket
import threading
from collections.abc import Hashable, Iterator
from concurrent.futures import Future

from autotune_cuda._program import program

CHANNEL = 3  # A worker expects its socket at this descriptor.


class Worker:
    def __init__(self, key: Hashable) -> None:
        self.key = key
        self.socket, theirs = socket.socketpair()
        started: Future[int] = Future()
        # A worker ends with the thread that started it, so it gets one of its own.
        self._parent = threading.Thread(target=start_and_reap, args=(theirs, started), daemon=True)
        self._parent.start()
        self.pid = started.result()

    def is_alive(self) -> bool:
        return self._parent.is_alive()

    def stop(self) -> None:
        if self.is_alive():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self._parent.join()
        self.socket.close()


def start_and_reap(channel: socket.socket, started: Future[int]) -> None:
    with channel:
        try:
            pid = os.posix_spawn(
                program(),
                [str(program()), "internal-worker"],
                os.environ,
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, channel.fileno(), CHANNEL),
                    *((os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)),
                ],
                setpgroup=0,
                setsigmask=(),
            )
        except OSError as error:
            started.set_exception(error)
            return
    started.set_result(pid)
    with contextlib.suppress(ChildProcessError):
        os.waitpid(pid, 0)


idle: list[Worker] = []
os.register_at_fork(after_in_child=idle.clear)


@contextlib.contextmanager
def lent_worker(device: int) -> Iterator[Worker]:
    """Yields a worker that no other thread has. After any failure it is stopped, as it may be in a trial."""
    key = device, sorted(item for item in os.environ.items() if item[0].startswith("CUDA_"))
    worker = None
    with contextlib.suppress(IndexError):
        worker = idle.pop()
    if worker is None or worker.key != key or not worker.is_alive():
        if worker is not None:
            worker.stop()
        worker = Worker(key)
    try:
        yield worker
    except BaseException:
        worker.stop()
        raise
    idle.append(worker)
