"""The process that loads a user's library. It is run as a script, and needs only Python's own modules.

Its arguments are the path of a plugin's adapter and the library's. It answers each request on its input with what the
adapter gives, or with a string that says why the library is of no use. The modules in C that it imports load
faster than those that wrap them.
"""

import marshal
import os
import sys
from _queue import SimpleQueue
from _signal import SIG_IGN, SIGINT, signal  # type: ignore[import-not-found]
from _thread import start_new_thread


def _listen(descriptor: int, requests: "SimpleQueue[tuple[object, ...]]") -> None:
    """In a thread of its own, so that the parent's end is this process's too, even while the library hangs."""
    try:
        with open(descriptor, "rb") as source:
            while True:
                requests.put(marshal.load(source))
    finally:
        os._exit(0)


def _serve(adapter: str, path: str) -> None:
    signal(SIGINT, SIG_IGN)  # Ctrl-C is the parent's to handle
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the library may print
    requests: SimpleQueue[tuple[object, ...]] = SimpleQueue()
    start_new_thread(_listen, (os.dup(0), requests))
    # On Windows a library that touches standard input as it loads would wait for the thread that is reading it.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform == "win32":
        import msvcrt

        msvcrt.SetErrorMode(msvcrt.SEM_FAILCRITICALERRORS | msvcrt.SEM_NOGPFAULTERRORBOX)  # no dialog awaits a click
    folder, name = os.path.split(adapter)
    sys.path.append(folder)
    connect = __import__(name.removesuffix(".py")).connect
    try:
        answer = connect(path)
    except (OSError, AttributeError) as error:
        answer = str(error)
    os.chdir(os.path.dirname(path))  # Windows cannot delete a folder that a process is in
    while True:
        request = requests.get()
        marshal.dump(answer if isinstance(answer, str) else answer(*request), answers)
        answers.flush()


if __name__ == "__main__":
    try:
        _serve(sys.argv[1], sys.argv[2])
    except BaseException as error:  # on Windows, ctypes makes an exception of a crash
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
