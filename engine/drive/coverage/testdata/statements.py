"""Docstring."""
from __future__ import annotations
import asyncio, enum, functools, marshal, sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nowhere import Nothing


def branches(x: (lambda: 0) = 0):  # MISS
    """Kept."""
    if x: print("one line")  # MISS
    if not x: a = "é"; b = 2
    else: a = 3  # MISS
    if x:
        pass  # MISS
    elif b == 2:
        total = sum(
            [1, 2],
        )
    elif b == 3:  # MISS
        total = 0  # pragma: no cover MISS
    for _ in ():
        break  # MISS
    else:
        global seen
        seen = total
    while True:
        break
    return a; print("dead")  # MISS


def throws():
    try:
        int("x"); print("skipped")  # MISS
    except KeyError:  # MISS
        pass  # MISS
    except ValueError:
        pass
    finally:
        done = True
    match done:
        case False:  # MISS
            return 0  # MISS
        case True:
            return 1


@functools.cache
def never():
    return 1  # MISS


def generator():
    yield 1
    yield 2  # MISS


async def later():
    return [(lambda n: n + 1)(n) for n in range(2)]


class Colour(enum.Enum):
    """Also kept."""
    RED = 1


class Late:
    def __del__(self):
        self.gone = True


late = Late()
unused = lambda: 1  # MISS
print(branches(), branches.__doc__, branches.__annotations__, throws(), next(generator()), asyncio.run(later()))
print(__doc__, list(Colour), Colour.__doc__, sorted(globals()), sys.gettrace(), sys.getprofile(), sys.path[:2])
exec(marshal.loads(marshal.dumps(throws.__code__)))
