"""The far side of `worker`: opens the executor that the first request names, then runs each piece of work."""

import contextlib
import os
import pickle
import queue
import threading
from typing import IO, Any

from shaderpipe.errors import ShaderpipeError
from shaderpipe.extensions import Executor
from shaderpipe.registry import get_registry


def serve(source: IO[bytes], plugin_files: tuple[str, ...]) -> None:
    # Drivers and layers print to standard output, which would corrupt the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # On Windows a library that touches standard input as it loads would wait for the thread that is reading it.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _forgo_core_dumps()
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[source, requests], daemon=True).start()
    device = None
    while True:
        request = requests.get()
        try:
            registry = get_registry(plugin_files)
            if device is None:
                executor = registry.get(Executor, request)
                device = registry.call(executor, executor.create)
                others = [other for other in getattr(device, "adapters", ()) if other != device.adapter]
                reply: object = [device.adapter, *others]
            else:
                reply = registry.call(executor, device.run, request)
        except ShaderpipeError as error:
            reply = error
        replies.write(pickle.dumps(reply))
        replies.flush()


def _listen(source: IO[bytes], requests: queue.SimpleQueue[Any]) -> None:
    """Leave with the parent, even in the middle of an endless shader."""
    try:
        while True:
            requests.put(pickle.load(source))
    finally:
        os._exit(0)


def _forgo_core_dumps() -> None:
    """Aborts are routine here, and must not litter the user's folder."""
    with contextlib.suppress(ImportError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
