"""Runs a native checker on each case, inside its throwaway guest."""

import base64
import glob
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time

HERE = os.path.dirname(os.path.abspath(__file__))
with open(os.path.join(HERE, "settings.json")) as file:
    SETTINGS = json.load(file)


class Environment(dict):
    """Raises when the checker itself asks for a variable outside the fixed list."""

    def get(self, name, default=None):
        frame = sys._getframe(1)
        if frame.f_code.co_name == "getenv":
            frame = frame.f_back
        if frame.f_globals.get("__name__") == "__main__":
            return self[name]
        return super().get(name, default)


def freeze_clock():
    """Stops Python's own clocks. A checker that finds another disagrees with itself."""
    import datetime

    now, gmtime, strftime = SETTINGS["Clock"], time.gmtime, time.strftime
    for name in "time", "monotonic", "perf_counter", "process_time":
        setattr(time, name, lambda: float(now))
        setattr(time, name + "_ns", lambda: now * 10**9)
    time.gmtime = time.localtime = lambda at=None: gmtime(now if at is None else at)
    time.strftime = lambda form, at=None: strftime(form, at or gmtime(now))

    class Frozen(datetime.datetime):
        @classmethod
        def now(cls, tz=None):
            return cls.fromtimestamp(now, tz)

        @classmethod
        def utcnow(cls):
            return cls.now()

    datetime.datetime = Frozen


def be_checker():
    import random

    for limit, value in (
        (resource.RLIMIT_CPU, SETTINGS["Seconds"]),
        (resource.RLIMIT_DATA, SETTINGS["Memory"]),
        (resource.RLIMIT_FSIZE, SETTINGS["MaxOutput"] + 1),
    ):
        resource.setrlimit(limit, (value, value))
    os.environ = Environment(pair.split("=", 1) for pair in SETTINGS["Environment"])
    random.seed(0)
    freeze_clock()
    with open(os.path.join(HERE, "checker.py")) as source:
        exec(compile(source.read(), "checker.py", "exec"), {"__name__": "__main__"})


def run(folder):
    """Returns the checker's output, and whether it hit the ceiling on time."""
    env = dict(pair.split("=", 1) for pair in SETTINGS["Environment"])
    command = [sys.executable, "-sB", os.path.join(HERE, "supervisor.py"), "checker"]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            code = subprocess.run(
                command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err, timeout=2 * SETTINGS["Seconds"]
            ).returncode
        except subprocess.TimeoutExpired:
            code = -signal.SIGKILL
        out.seek(0)
        err.seek(0)
        if code in (-signal.SIGKILL, -signal.SIGXCPU):
            return {"failure": "hit the ceiling of %d s" % SETTINGS["Seconds"]}, True
        if code != 0:
            return {"failure": "crashed: " + err.read().decode(errors="replace").strip().rpartition("\n")[2][:200]}, False
        return {"stdout": base64.b64encode(out.read()).decode()}, False


def refuse_sockets():
    """Installs the cage's seccomp filter, which every checker inherits."""
    import ctypes

    class Program(ctypes.Structure):
        _fields_ = [("instructions", ctypes.c_ushort), ("code", ctypes.c_char_p)]

    set_seccomp, set_no_new_privs, filter_mode = 22, 38, 2
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    prctl.argtypes = [ctypes.c_int] + 4 * [ctypes.c_ulong]
    code = base64.b64decode(SETTINGS["Seccomp"])
    program = Program(len(code) // 8, code)
    if prctl(set_no_new_privs, 1, 0, 0, 0) or prctl(set_seccomp, filter_mode, ctypes.addressof(program), 0, 0):
        raise OSError(ctypes.get_errno(), "seccomp")


def main():
    refuse_sockets()
    query = ["dpkg-query", "--show", "--showformat=${Package}=${Version}\n", *SETTINGS["Packages"]]
    lock = sorted(subprocess.run(query, check=True, capture_output=True, text=True).stdout.split())
    outputs, stuck = {}, False
    for folder in sorted(glob.glob(os.path.join(HERE, "cases", "*"))):
        if not stuck:
            output, stuck = run(folder)
        outputs[os.path.basename(folder)] = output
    json.dump({"lock": lock, "outputs": outputs}, sys.stdout)


if sys.argv[1:] == ["checker"]:
    be_checker()
else:
    main()
