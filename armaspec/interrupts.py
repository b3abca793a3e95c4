"""Make Ctrl-C work where libraries or threads would lose it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_this_thread = threading.local()


def check_interrupt() -> None:
    """Raise `KeyboardInterrupt` if the work of this thread has been called off."""
    stop = getattr(_this_thread, "stop", None)
    if stop is not None and stop.is_set():
        raise KeyboardInterrupt


@contextmanager
def stopped_by(stop: threading.Event) -> Iterator[None]:
    """Within the block, `check_interrupt` follows this event."""
    previous = getattr(_this_thread, "stop", None)
    _this_thread.stop = stop
    try:
        yield
    finally:
        _this_thread.stop = previous


@contextmanager
def held_interrupts() -> Iterator[None]:
    """Hold Ctrl-C back until the next `check_interrupt` or the end of the block.

    Python raises it in whatever code is running, and a callback from C or a destructor then drops it.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    pressed = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        with stopped_by(pressed):
            yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed.is_set():
        raise KeyboardInterrupt


@contextmanager
def plain_interrupts() -> Iterator[None]:
    """Raise Ctrl-C as itself. Python wraps one that arrives as a kernel returns in a SystemError."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise
