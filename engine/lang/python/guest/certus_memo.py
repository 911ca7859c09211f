"""Spares later twins the compiling that this one does. PYTEST_DONT_REWRITE

Python's own .pyc files go by a source's time, which differs in each twin. These go
by its text. They hold only code that has not run, so each process still starts anew.
"""

from __future__ import annotations

import marshal
import os
import sys
import warnings
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, source_hash
from inspect import signature
from pathlib import Path
from types import CodeType

import pytest
from _pytest.assertion import rewrite

FOLDER = Path(__file__).parent
LIMIT = @LIMIT@

given: dict[bytes, bytes] = {}
made: dict[bytes, bytes] = {}


def key_of(path: object, text: bytes, *options: object) -> bytes | None:
    """Names all that compiling depends on, or is None for a file that gets probes or mutants."""
    collector = sys.modules.get("_certus_coverage")
    if collector and collector.find(path):
        return None
    fatal_warnings = warnings.filters if any(action == "error" for action, *_ in warnings.filters) else None
    return repr((str(path), source_hash(text), MAGIC_NUMBER, sys.flags.optimize, fatal_warnings, options)).encode()


def keep(key: bytes | None, compiled: object) -> None:
    if key:
        with suppress(ValueError):  # It holds what cannot be stored.
            made[key] = marshal.dumps(compiled)


def source_to_code(self: SourceFileLoader, data: object, path: object, *args: object, **options: object) -> CodeType:
    is_plain = type(self) is SourceFileLoader and type(data) is bytes
    key = key_of(path, data, args, options) if is_plain else None
    if key in given:
        return marshal.loads(given[key])
    try:
        code = plain_source_to_code(self, data, path, *args, **options)
    except SyntaxError as error:
        error.__traceback__ = None  # The frames so far are this module's, or the import system's.
        raise
    keep(key, code)
    return code


def rewrite_test(path: Path, config: pytest.Config) -> tuple[object, ...]:
    """Gives what pytest's own would: the code, with the file's status or, in later versions, its hash."""
    key = key_of(path, Path(path).read_bytes(), pytest.__version__, config.getini("enable_assertion_pass_hook"))
    if key in given:
        return tuple(os.stat(path) if part is ... else part for part in marshal.loads(given[key]))
    parts = plain_rewrite_test(path, config)
    if type(parts) is tuple:
        keep(key, [... if type(part) is os.stat_result else part for part in parts])
    return parts


def pytest_unconfigure() -> None:
    room, kept = LIMIT - sum(map(len, given.values())), {}
    for key, code in made.items():
        room -= len(key) + len(code)
        if room > 0:
            kept[key] = code
    if kept:
        with suppress(OSError):
            (FOLDER / f"@MADE@{os.getpid()}").write_bytes(marshal.dumps(kept))


for piece in FOLDER.glob("@GIVEN@*"):
    with suppress(EOFError):  # Its process was killed as it wrote.
        given.update(marshal.loads(piece.read_bytes()))

if sys.version_info >= (3, 8):
    plain_source_to_code, SourceFileLoader.source_to_code = SourceFileLoader.source_to_code, source_to_code
    # This is private to pytest, which may change it.
    if hasattr(rewrite, "_rewrite_test") and list(signature(rewrite._rewrite_test).parameters) == ["fn", "config"]:
        plain_rewrite_test, rewrite._rewrite_test = rewrite._rewrite_test, rewrite_test
