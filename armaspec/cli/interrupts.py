"""Ctrl-C ends a command promptly, whatever the command is doing."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

# Time for a command to unwind and tidy up, which takes a fraction of this when Python is in control.
GRACE_SECONDS = 2.0
# A progress bar hides the cursor.
SHOW_CURSOR = "\x1b[?25h"


def abort_now() -> None:
    """End as click does after Ctrl-C, without waiting for any thread. Workers end with this process."""
    click.echo(f"{SHOW_CURSOR}\nAborted!", err=True)
    os._exit(1)


@contextmanager
def prompt_interrupts() -> Iterator[None]:
    """Make sure that Ctrl-C ends the block, and as `click.Abort`.

    Python raises KeyboardInterrupt only once compiled code returns, and loses it in a callback or a
    finaliser. So a thread learns of the signal too, and ends the process if the block goes on.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    interrupted = threading.Event()
    ended = threading.Event()

    def watch() -> None:
        with receiver:
            while number := receiver.recv(1):
                if number[0] == signal.SIGINT:
                    interrupted.set()
                    if not ended.wait(GRACE_SECONDS):
                        abort_now()

    def report_unless_interrupt(lost: Any) -> None:
        if not isinstance(lost.exc_value, KeyboardInterrupt):
            earlier_hook(lost)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    earlier_descriptor = signal.set_wakeup_fd(sender.fileno())
    earlier_hook = sys.unraisablehook
    sys.unraisablehook = report_unless_interrupt
    try:
        yield
    finally:
        ended.set()
        sys.unraisablehook = earlier_hook
        signal.set_wakeup_fd(earlier_descriptor)
        sender.shutdown(socket.SHUT_WR)
        watcher.join()
        sender.close()
        if interrupted.is_set():
            # A library may have turned the interrupt into an error of its own.
            click.echo(err=True)
            raise click.Abort from None
