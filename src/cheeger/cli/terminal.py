"""What a command prints: its report, and beside it progress, warnings and errors."""

import atexit
import contextlib
import gc
import io
import json
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import click

_SECONDS_BEFORE_A_BAR = 1.0
# Python looks for cycles after 700 new objects, which makes importing Numba a third slower.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_STOPS = {signal.SIGINT: "Interrupted.", signal.SIGTERM: "Terminated."}


class _WrongCall(click.ClickException):
    exit_code = 2


class Terminal:
    """The report goes to standard output, and everything else to standard error."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.task = ""
        self._stack = contextlib.ExitStack()
        self._display = contextlib.ExitStack()
        self._bar: Any = None
        self._said: set[str] = set()
        self._temporary: Iterable[Any] = ()

    def __enter__(self) -> "Terminal":
        self._stack.enter_context(_handling(self._stop))
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        self._stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)  # nothing needs collecting as the process ends
        self._stack.enter_context(warnings.catch_warnings())
        warnings.showwarning = lambda message, *_, **__: self.warn(str(message))
        if sys.stderr.isatty():
            self._stack.enter_context(self._display)
            self._start_bar()
        self._announce_compiling()
        from cheeger.io.source import TEMPORARY

        self._temporary = TEMPORARY
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        from cheeger.io.errors import FAULTS

        self._stack.close()
        if isinstance(error, FAULTS) and not isinstance(error, BrokenPipeError):
            raise failure(error) from error

    def progress(self, stage: str, fraction: float = 0.0) -> None:
        """Show how far a stage of the work has come."""
        if self._bar is not None:
            text = printable(f"{self.task} {stage}".strip())
            self._bar.update(self._bar.task_ids[0], description=text, completed=fraction)

    def warn(self, message: str) -> None:
        """Print a line on standard error, once."""
        if message not in self._said:
            self._said.add(message)
            if self._bar is None:
                click.echo(printable(with_options(message)), err=True)
            else:
                self._bar.console.out(printable(with_options(message)), highlight=False)

    def report(self, lines: Sequence[str], content: Callable[[], dict[str, Any]]) -> None:
        """Print the result, in words or as JSON."""
        from cheeger._core.results import json_ready

        text = json.dumps(json_ready(content())) if self.as_json else None
        self._display.close()
        click.echo(text or "\n".join(printable(with_options(line)) for line in lines))

    def _stop(self, number: int, _: Any) -> None:
        """End the process at once, with one line and no temporary file left.

        An exception would not do: DuckDB and the compiler swallow it, or turn it into their own.
        """
        if multiprocessing := sys.modules.get("multiprocessing"):
            for worker in multiprocessing.active_children():
                worker.kill()
        for folder in list(self._temporary):
            folder.remove()
        if self._bar is not None:
            self._bar.live.stop()
        os.write(2, f"{_STOPS[signal.Signals(number)]}\n".encode())
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)  # so that a shell's loop stops too

    def _start_bar(self) -> None:
        from rich import progress
        from rich.console import Console

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._bar.add_task("reading", total=1 + 1e-9)  # never finished, so that its clock runs on
        timer = threading.Timer(_SECONDS_BEFORE_A_BAR, self._bar.start)
        timer.start()
        for step in (self._bar.live.stop, timer.join, timer.cancel):
            self._display.callback(step)

    def _announce_compiling(self) -> None:
        from numba.core import event

        warn = self.warn

        class Notice(event.Listener):  # type: ignore[misc]
            def on_start(self, _: Any) -> None:
                warn("Compiling for this machine. It takes some seconds, on the first run only.")

            def on_end(self, _: Any) -> None:
                pass

        self._stack.enter_context(event.install_listener("numba:compile", Notice()))


@contextlib.contextmanager
def _handling(handler: Callable[[int, Any], None]) -> Iterator[None]:
    """Handle Ctrl-C and SIGTERM, unless they are ignored or this thread may not."""
    with contextlib.ExitStack() as stack:
        for number in _STOPS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) is not signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextlib.contextmanager
def quiet_children() -> Iterator[None]:
    """Start processes that leave Ctrl-C to this one, and say nothing when it ends them."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    from multiprocessing import resource_tracker

    # The tracker takes its options from here, and would warn as it frees the workers' semaphores.
    sys.warnoptions.append("ignore:resource_tracker")
    resource_tracker.ensure_running()  # now, since starting it unblocks the signal
    sys.warnoptions.pop()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Put the name of a file before any fault found in it."""
    from cheeger.io.errors import FAULTS

    try:
        yield
    except FAULTS as error:
        raise failure(error, name) from error


def failure(error: BaseException, name: str = "") -> click.ClickException:
    """Return the one line that ends the command: status 2 for a wrong call, 1 for bad data."""
    from cheeger.io.errors import ChoiceError

    kind = _WrongCall if isinstance(error, ChoiceError) else click.ClickException
    return kind(printable(f"{name}: {describe(error)}" if name else describe(error)))


def describe(error: BaseException) -> str:
    """Return the message of an error as one line, in the command's own terms."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return f"There is not enough memory. {with_options(str(error))}"
    return with_options(" ".join(str(error).splitlines()))


def with_options(message: str) -> str:
    """Show the library's `argument` as this command's --option."""
    command = click.get_current_context(silent=True)
    known = (
        {
            each.name: " or ".join([max(each.opts, key=len), *each.secondary_opts])
            for each in command.command.params
        }
        if command
        else {}
    )
    return re.sub(r"`(\w+)`", lambda match: known.get(match[1], match[0]), message)


def printable(text: str) -> str:
    """Spell out the characters with which a file's text could steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
