"""Has calls answer the inputs that the host asks, in the form that call/answer.go reads."""

from __future__ import annotations

import collections.abc
import hashlib
import itertools
import json
import math
import opcode
import os
import signal
import sys
from time import CLOCK_MONOTONIC, clock_gettime  # which tools that freeze time leave alone
from typing import Any, Awaitable, Callable, Dict

Value = Dict[str, Any]

MAX_SEEDS = 1000
MAX_ITEMS = 50  # of an iterator, as python/offer.go has it
MAX_VALUES = 2000
MAX_DEPTH = 10
MAX_ANSWER = 4000
MAX_HANGS = 2
RAISE = opcode.opmap["RAISE_VARARGS"]
COLLECTIONS = {list: "list", tuple: "tuple", set: "set"}

OUT = os.open(f"{os.environ['CERTUS_ANSWERS']}.{os.getpid()}", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
with open(os.path.join(os.environ["CERTUS_SEARCH"], "search.json"), "rb") as question:
    QUESTION = json.load(question)

# The probes that have fired. Emptying it arms them again.
collector = sys.modules.get("_certus_coverage")
FIRED = collector.RECORDER.__contains__.__self__ if collector else {}
NOTED: collections.Counter[int] = collections.Counter()


class NotPlain(Exception):
    pass


class Hung(BaseException):
    pass


def plain(value: object) -> Value:
    count = itertools.count()

    def encode(value: Any, depth: int) -> Value:
        kind = type(value)
        if next(count) > MAX_VALUES or depth > MAX_DEPTH:
            raise NotPlain
        if value is None:
            return {"k": "null"}
        if kind is bool:
            return {"k": "bool", "t": str(value).lower()}
        if kind is int and value.bit_length() < 900 or kind is float and math.isfinite(value):
            return {"k": kind.__name__, "t": repr(value)}
        if kind is str and value == value.encode("utf-8", "replace").decode():
            return {"k": "string", "t": value}
        if kind is bytes:
            return {"k": "bytes", "t": value.decode("latin-1")}
        if kind is dict:
            pairs = sorted(([encode(part, depth + 1) for part in pair] for pair in value.items()), key=json.dumps)
            return {"k": "map", "i": [part for pair in pairs for part in pair]}
        if kind in COLLECTIONS:
            items = [encode(item, depth + 1) for item in value]
            return {"k": COLLECTIONS[kind], "i": sorted(items, key=json.dumps) if kind is set else items}
        raise NotPlain

    return encode(value, 0)


def native(value: Value) -> object:
    kind, text, items = value["k"], value.get("t", ""), [native(item) for item in value.get("i", ())]
    makers: dict[str, Callable[[], object]] = {
        "null": lambda: None,
        "bool": lambda: text == "true",
        "switch": lambda: text == "true",
        "int": lambda: int(text),
        "float": lambda: float(text),
        "string": lambda: text,
        "bytes": lambda: text.encode("latin-1"),
        "list": lambda: items,
        "tuple": lambda: tuple(items),
        "set": lambda: set(items),
        "map": lambda: dict(zip(items[::2], items[1::2])),
    }
    return makers[kind]()


def view(value: Any) -> dict[str, object]:
    is_iterator = isinstance(value, collections.abc.Iterator)
    shown = list(itertools.islice(value, MAX_ITEMS)) if is_iterator else value
    try:
        return {"view": "items" if is_iterator else "", "value": plain(shown)}
    except NotPlain:
        pass
    for spell in () if is_iterator else (repr, str):
        text = spell(value)
        if " at 0x" not in text and str(id(value)) not in text:
            return {"view": spell.__name__, "value": {"k": "string", "t": text}}
    return {"view": "opaque", "value": plain(type(value).__name__)}


def failure(error: BaseException) -> dict[str, object]:
    kind, trace = type(error), error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    # What the code raises in so many words is meant, whatever its type.
    is_meant = trace is not None and trace.tb_frame.f_code.co_code[trace.tb_lasti] == RAISE and kind is not AssertionError
    is_builtin = kind.__module__ == "builtins"
    return {
        "type": kind.__name__,
        "module": "" if is_builtin else kind.__module__,
        "message": str(error)[:MAX_ANSWER],
        "accident": is_builtin and not is_meant,
    }


def hang(*_: object) -> None:
    raise Hung


async def attempt(call: Callable[..., Any], values: list[Value], awaits: bool) -> dict[str, object]:
    try:
        arguments = [native(value) for value in values]
    except TypeError:  # a key that cannot be hashed
        return {"void": True}
    returned = None
    try:
        # It fires again, in case the code swallows the first.
        signal.setitimer(signal.ITIMER_REAL, QUESTION["patience_ms"] / 1000, 0.1)
        try:
            returned = await call(*arguments) if awaits else call(*arguments)
            result = view(returned)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except Hung:
        return {}
    except (Exception, SystemExit) as error:
        is_lazy = isinstance(returned, collections.abc.Iterator)
        return {"failure": failure(error), "lazy": is_lazy} if is_lazy or returned is None else {"void": True}
    except BaseException:  # pytest's skip and fail
        return {"void": True}
    text = json.dumps(result)
    if len(text) > MAX_ANSWER:
        result = {"view": "digest", "value": plain(hashlib.sha256(text.encode()).hexdigest()[:16])}
    return {"results": [result]}


async def answer_all(number: int, call: Callable[..., Any], awaits: bool) -> None:
    end, hangs = clock_gettime(CLOCK_MONOTONIC) + QUESTION["share_ms"] / 1000, 0
    handler = signal.signal(signal.SIGALRM, hang)
    for asked in QUESTION["inputs"].pop(str(number), ()):
        os.write(OUT, b'{"input":%d' % asked["id"])
        FIRED.clear()
        line = await attempt(call, asked["values"], awaits)
        ran = [int(probe) for probe in FIRED]
        hangs += not line
        # A slow moment is no second answer.
        unsteady = bool(line) and await attempt(call, asked["values"], awaits) not in (line, {})
        os.write(OUT, b"," + json.dumps({**line, "ran": ran, "unsteady": unsteady})[1:].encode() + b"\n")
        if hangs == MAX_HANGS or clock_gettime(CLOCK_MONOTONIC) > end:
            break
    signal.signal(signal.SIGALRM, handler)


def answer(number: int, call: Callable[..., object]) -> None:
    try:
        answer_all(number, call, awaits=False).send(None)
    except StopIteration:
        pass


async def answer_async(number: int, call: Callable[..., Awaitable[object]]) -> None:
    await answer_all(number, call, awaits=True)


def note(number: int, givens: Callable[[], list[object]]) -> Callable[[object], object]:
    """Records what a test is about to pass, and returns a function that changes nothing."""
    try:
        if NOTED[number] < MAX_SEEDS:
            os.write(OUT, json.dumps({"call": number, "givens": [plain(value) for value in givens()]}).encode() + b"\n")
            NOTED[number] += 1
    except Exception:
        pass
    return lambda value: value
