"""Progress reports of a run. They are dropped unless a listener is attached."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, bool], None]  # the message, and whether the run is blocked

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda *_: None)


def report_progress(message: str) -> None:
    _listener.get()(message, False)


def report_wait(message: str) -> None:
    """Report that the run is blocked on a lock, a server or a worker."""
    _listener.get()(message, True)


@contextmanager
def attach_listener(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
