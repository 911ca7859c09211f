"""Writes what pytest reports as JSON lines, in the form that events.go reads."""

from __future__ import annotations

import functools
import glob
import itertools
import json
import linecache
import os
import pathlib
import re
import traceback
from typing import Any, Generator, TextIO

import pytest

MESSAGE_LIMIT = 2000
MAX_FRAMES = 30
# What one test's trace or output may add to the report, and all of them together, as JSON.
DETAIL_LIMIT = 32 << 10
DETAILS_BUDGET = 1 << 20
UNITTEST_HOOKS = {"setUp", "asyncSetUp", "tearDown", "asyncTearDown"}
GIVES_UP = re.compile(r"\s*((pytest\.|self\.)?fail\(|assert False\b|raise AssertionError\b)")

# A hook wrapper is sent the outcome of the hooks that it wraps.
Wrapper = Generator[None, Any, None]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--certus-report")
    parser.addoption("--certus-chosen")


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Wrapper:
    options = early_config.known_args_namespace
    # pytest-cov would fail part of a suite for missing the whole suite's threshold.
    options.cov_source = []
    outcome = yield
    if outcome.excinfo and outcome.excinfo[0].__name__ == "ConftestImportFailure":
        with open(options.certus_report, "w") as out:
            write(out, event="unloaded", message=str(outcome.excinfo[1]))
            write(out, event="end")


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        return  # an xdist worker's reports reach its controller
    config.pluginmanager.register(Reporter(config))


def pytest_sessionstart(session: pytest.Session) -> None:
    # unittest and Django find these too. A project's own choice is left alone.
    if session.config.getini("python_files") == ["test_*.py", "*_test.py"]:
        for pattern in ("tests.py", "tests_*.py", "*_tests.py"):
            session.config.addinivalue_line("python_files", pattern)
        # A test.py is as often a script, which importing would run.
        top = pathlib.Path("test.py").absolute()
        if top.is_file() and re.search(rb"\bdef test", top.read_bytes()):
            session.config.addinivalue_line("python_files", glob.escape(str(top)))


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Wrapper:
    outcome = yield
    # From pytest 8, a file that exits as it is imported would end the whole suite.
    if outcome.excinfo and outcome.excinfo[0] is SystemExit:
        outcome.force_result(pytest.CollectReport(collector.nodeid, "failed", "it exits when it is imported", []))


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    # pytest runs a file that is named to it even if the project's settings leave it out.
    if int(pytest.__version__.partition(".")[0]) >= 7:
        session.config.args[:] = [name for name in session.config.args if not is_ignored(session, name)]


def is_ignored(session: pytest.Session, name: str) -> bool:
    file = pathlib.Path(os.path.abspath(name))
    # pytest starts at each of its testpaths, and asks about nothing at or above them.
    root = session.config.rootpath
    starts = {pathlib.Path.cwd()} | {
        pathlib.Path(os.path.abspath(found))
        for pattern in session.config.getini("testpaths")
        for found in glob.glob(os.path.join(glob.escape(str(root)), pattern), recursive=True)
    }
    return file.is_file() and any(
        session.gethookproxy(path.parent).pytest_ignore_collect(collection_path=path, config=session.config)
        for path in itertools.takewhile(lambda path: path not in starts, (file, *file.parents))
    )


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("certus_chosen"):
        return
    chosen = json.loads(pathlib.Path(config.getoption("certus_chosen")).read_bytes())

    def is_chosen(item: pytest.Item) -> bool:
        titles, _ = split_name(item.nodeid)
        return any(len(patterns) == len(titles) and all(map(re.fullmatch, patterns, titles)) for patterns in chosen)

    items[:] = filter(is_chosen, items)


def split_name(nodeid: str) -> tuple[list[str], str]:
    """Returns a test's titles and its variant."""
    name, bracket, parameters = nodeid.partition("::")[2].partition("[")
    return name.split("::") if name else [], bracket + parameters


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> Wrapper:
    report = (yield).get_result()
    # unittest runs its hooks within what pytest takes for the test.
    frames = traceback.walk_tb(call.excinfo.tb) if call.excinfo else ()
    report.in_hook = any(frame.f_code.co_name in UNITTEST_HOOKS for frame, _ in frames)
    report.cause = cause_of(call.excinfo.value) if call.excinfo else {}


def cause_of(error: BaseException) -> dict[str, object]:
    """Says what kind of error failed a test, and which files its stack passes through, innermost first."""
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)][::-1]
    cause = ""
    if isinstance(error, (AssertionError, pytest.fail.Exception)):
        # A test that fails because it caught an error has checked no more than one that let it through.
        caught = error.__context__
        if caught and caught.__traceback__:
            handler = caught.__traceback__.tb_frame.f_code.co_filename
            lines = [linecache.getline(file, line or 0) for file, line in places if file == handler]
            if lines and GIVES_UP.match(lines[0]):
                return cause_of(caught)
        cause = "assertion"
    # A check may fail as it looks into a wrong answer.
    elif places and linecache.getline(places[0][0], places[0][1] or 0).lstrip().startswith(("assert ", "self.assert")):
        cause = "check"
    files = dict.fromkeys(file for file, _ in places if not file.startswith("<"))
    return {"cause": cause, "frames": [os.path.realpath(file) for file in files][:MAX_FRAMES]}


@functools.lru_cache(maxsize=None)
def real_path(root: str, name: str) -> str:
    return os.path.realpath(os.path.join(root, name))


def write(out: TextIO, **fields: object) -> None:
    out.write(json.dumps(fields) + "\n")
    out.flush()


def message(report: pytest.CollectReport | pytest.TestReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    text = crash.message if crash else str(report.longrepr or "").strip().rpartition("\n")[2]
    return text[:MESSAGE_LIMIT]


def trace(report: pytest.TestReport) -> str:
    text, crash = report.longreprtext, getattr(report.longrepr, "reprcrash", None)
    if text.startswith(("def ", "async def ", "@")):  # pytest strips the margin of the first line of source
        text = "    " + text
    return f"{crash.path}:{crash.lineno}" if crash and len(text) > DETAIL_LIMIT // 2 else text


class Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self.out = open(config.getoption("certus_report"), "w")
        self.root = str(config.rootdir)
        self.running: dict[str, dict[str, Any]] = {}
        # How each test that is being tried again first failed, and the tests whose present try is given up.
        self.retried: dict[str, str] = {}
        self.abandoned: set[str] = set()
        self.finished = 0
        # Tests that pass have their own budget, so that they leave failures theirs.
        self.room = {True: DETAILS_BUDGET, False: DETAILS_BUDGET}
        self.listing = config.getoption("collectonly")

    def place(self, nodeid: str) -> dict[str, object]:
        titles, variant = split_name(nodeid)
        file = real_path(self.root, nodeid.partition("::")[0])
        return {"file": file, "titles": titles, "variant": variant}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            write(self.out, event="unloaded", message=message(report), file=self.place(report.nodeid)["file"])
        elif self.listing and "::" not in report.nodeid:
            # A file with no test today may gain one. Before pytest 8, a package goes by its __init__.py.
            file = real_path(self.root, report.nodeid)
            if os.path.isfile(file) and os.path.basename(file) != "__init__.py":
                write(self.out, event="loaded", file=file)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items if self.listing else ():
            write(self.out, **self.place(item.nodeid), event="skipped")
            self.finished += 1

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.abandoned.discard(nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.outcome == "rerun":  # from pytest-rerunfailures
            self.retried.setdefault(report.nodeid, message(report))
            self.abandoned.add(report.nodeid)
            self.running.pop(report.nodeid, None)
        if report.nodeid in self.abandoned:
            return
        # A test is reported once for each phase and subtest. Its first failure stands.
        state = self.running.setdefault(report.nodeid, {"event": "skipped", "ms": 0})
        state["ms"] += round(report.duration * 1000, 1)
        if state["event"] in ("failed", "unstarted", "crashed"):
            return
        state["output"] = "".join(text for _, text in report.sections)
        if report.failed:
            events = {"setup": "unstarted", "call": "unstarted" if getattr(report, "in_hook", False) else "failed", "teardown": "unstarted"}
            state.update(event=events.get(report.when, "crashed"), message=message(report), trace=trace(report), **getattr(report, "cause", {}))
            if state["event"] == "crashed":
                self.pytest_runtest_logfinish(report.nodeid)
        elif report.when == "call":
            state["event"] = "passed" if report.passed else "skipped"

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if nodeid in self.running:
            state, failure = self.running.pop(nodeid), self.retried.pop(nodeid, None)
            if failure is not None and state["event"] == "passed":
                state.update(event="wavered", message=failure)
            self.ration(state)
            write(self.out, **self.place(nodeid), **state)
            self.finished += 1

    def ration(self, state: dict[str, Any]) -> None:
        """Keeps a detail whole or not at all, since part of a secret would not be redacted."""
        failed = "trace" in state
        for name in ("trace", "output"):
            text = state.pop(name, "")
            size = len(json.dumps(text))
            if text and size <= min(DETAIL_LIMIT, self.room[failed]):
                state[name] = text
                self.room[failed] -= size

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.finished >= session.testscollected:
            write(self.out, event="end")
