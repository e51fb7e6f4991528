"""Keeps the process that runs the trials between two tunings, which spares each the start of a CUDA context.

Each `autotune tune` borrows it, and frees its buffers and kernels before letting go of the GPU's lock.
It ends by itself after an idle minute.
"""

import contextlib
import os
import signal
import socket
import subprocess
import threading
from collections.abc import Hashable, Iterator
from concurrent.futures import Future

from autotune_cuda._program import program

# A worker expects its socket at descriptor 3, and Popen can place one only at 0, 1 or 2.
START_WORKER = 'exec "$0" internal-worker 3<&0 </dev/null'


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
    try:
        with channel:
            process = subprocess.Popen(
                ["/bin/sh", "-c", START_WORKER, program()],
                stdin=channel.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
    except Exception as error:
        started.set_exception(error)
        return
    started.set_result(process.pid)
    process.wait()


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
