"""Records which changed statements run.

A changed file is compiled with a probe before each changed statement. Nothing
is traced, so other code runs at full speed and debuggers and coverage.py keep
their hooks. Only built-in modules are imported, as the application may shadow
or mock any other.
"""
import sys

PLAN = @PLAN@

# A probe is the expression `b"12" in MARK`. It is harmless as compiled, and
# records once MARK is swapped for a Recorder among the code's constants.
MARK = b"certus coverage"
ONLY_AST = 0x400
FUTURE_FLAGS = 0x1FE0000


def make_recorder(hits):
    # Bound now: probes also fire while the interpreter empties its modules.
    open_file, write, close, flags = posix.open, posix.pwrite, posix.close, posix.O_WRONLY
    number, failure = int, Exception

    class Seen(dict):
        def __missing__(self, node):
            try:
                fd = open_file(hits, flags)
                try:
                    write(fd, b"1", number(node))
                finally:
                    close(fd)
                self[node] = False
            except failure:
                pass
            return False

    # As bytes, it leaves code that holds it fit for marshal and pickle.
    class Recorder(bytes):
        __contains__ = Seen().__getitem__

        def __reduce__(self):
            return bytes, (MARK,)

    return Recorder(MARK)


def read(path):
    with FileIO(path, "r") as file:
        return file.readall()


def find(path):
    """Returns the text of the changed file at path and the stem of its files in the kit, or None."""
    if not isinstance(path, str):
        path = getattr(path, "__fspath__", str)()
    if not isinstance(path, str) or path.rpartition("/")[2] not in PLAN["files"]:
        return None
    try:
        real = realpath(path)
        for file in PLAN["files"][path.rpartition("/")[2]]:
            if real.endswith(file["suffix"]):
                text = read(file["stem"] + ".text")
                if read(real) == text:
                    return text, file["stem"]
    except (OSError, ValueError):
        pass
    return None


def is_docstring(node):
    return type(node) is ast.Expr and type(node.value) is ast.Constant and isinstance(node.value.value, str)


def is_future(node):
    return type(node) is ast.ImportFrom and node.module == "__future__"


def is_jitted(node):
    """Numba would reject a function that holds a probe."""
    for decorator in getattr(node, "decorator_list", ()):
        decorator = getattr(decorator, "func", decorator)
        if getattr(decorator, "attr", getattr(decorator, "id", "")) in ("njit", "jit", "vectorize", "guvectorize"):
            return True
    return False


class Prober:
    """Copies a syntax tree, adding probes."""

    def __init__(self, probes, tree, text):
        self.uses_numba = b"numba" in text
        self.sites = {}
        for probe in probes:
            self.sites.setdefault((probe["kind"], probe["a"], probe["b"]), []).append(b"%d" % probe["node"])
        self.lines = {line for _, line, _ in self.sites}
        # Such annotations are kept as text, where a probe would show.
        self.annotations_are_text = any(
            is_future(node) and any(alias.name == "annotations" for alias in node.names) for node in tree.body
        )

    def probes(self, kind, node):
        place = {name: getattr(node, name, None) for name in node._attributes}
        return [
            ast.Compare(ast.Constant(number, **place), [ast.In()], [ast.Constant(MARK, **place)], **place)
            for number in self.sites.get((kind, place["lineno"], place["col_offset"]), ())
        ], place

    def block(self, statements):
        out, waiting = [], []
        for node in statements:
            probes, place = self.probes("statement", node)
            waiting += [ast.Expr(probe, **place) for probe in probes]
            # These two must stay first.
            if not (is_future(node) or not out and is_docstring(node)):
                out += waiting
                waiting = []
            out.append(self.copy(node))
        return out + waiting

    def lacks_probes(self, node):
        """Tells a definition that need not be copied. Most of a long file is such."""
        if type(node) not in (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef) or not getattr(node, "end_lineno", None):
            return False
        first = min(getattr(part, "lineno", 0) for part in (node, *node.decorator_list))
        return self.lines.isdisjoint(range(first, node.end_lineno + 1))

    def copy(self, node):
        if type(node) is list:
            if node and isinstance(node[0], ast.stmt):
                return self.block(node)
            return [self.copy(item) for item in node]
        if not isinstance(node, ast.AST) or not node._fields or self.lacks_probes(node) or self.uses_numba and is_jitted(node):
            return node
        fields = {name: getattr(node, name) for name in node._fields + node._attributes if hasattr(node, name)}
        for name in node._fields:
            if name in fields and not (self.annotations_are_text and name in ("annotation", "returns")):
                fields[name] = self.copy(fields[name])
        if type(node) is ast.Lambda:
            probes, place = self.probes("expression", node)
            if probes:
                fields["body"] = ast.BoolOp(ast.Or(), probes + [fields["body"]], **place)
        return type(node)(**fields)


def instrument(tree: "ast.Module", text: bytes, stem: str) -> "ast.Module | bytes":
    """Returns what is compiled in place of a changed file."""
    try:
        return Prober(eval(read(stem + ".probes")), tree, text).copy(tree)
    except RecursionError:
        return tree


def arm(code):
    return code.replace(
        co_consts=tuple(
            arm(value) if type(value) is type(code) else RECORDER if type(value) is bytes and value == MARK else value
            for value in code.co_consts
        )
    )


def is_whole(source, text):
    """Tools also compile fragments under a file's name."""
    if isinstance(source, ast.AST):
        return type(source) is ast.Module
    if isinstance(source, str):
        source = source.encode("utf-8", "replace")
    mark = b"\xef\xbb\xbf"
    return bytes(source).lstrip(mark).rstrip().splitlines() == text.lstrip(mark).rstrip().splitlines()


def hide_frame(error):
    error.__traceback__ = error.__traceback__.tb_next


def compile(source, filename, mode, flags=0, dont_inherit=False, optimize=-1, **more):
    """Stands in for the built-in, which every loader and test runner ends up calling."""
    try:
        if not dont_inherit:
            caller = sys._getframe().f_back
            flags |= caller.f_code.co_flags & FUTURE_FLAGS if caller else 0
        found = mode == "exec" and not flags & ONLY_AST and find(filename)
        if not found or not is_whole(source, found[0]):
            return plain_compile(source, filename, mode, flags, True, optimize, **more)
        if not isinstance(source, ast.AST):
            source = plain_compile(source, filename, mode, flags | ONLY_AST, True, optimize, **more)
        return arm(plain_compile(instrument(source, *found), filename, mode, flags, True, optimize, **more))
    except BaseException as error:
        hide_frame(error)
        raise


def get_code(self, fullname):
    """Keeps a changed file from being read from, or written to, a .pyc."""
    try:
        path = self.get_filename(fullname)
        if find(path):
            return self.source_to_code(self.get_data(path), path)
        return plain_get_code(self, fullname)
    except BaseException as error:
        hide_frame(error)
        raise


def take_over_script(frame, event, _):
    """Runs a probed script in place of the one the interpreter compiled in C."""
    code = frame.f_code
    if event != "call" or code.co_name != "<module>" or frame.f_globals.get("__name__") != "__main__":
        return
    sys.setprofile(None)
    found = find(code.co_filename)
    if not found:
        return
    try:
        sys.call_tracing(exec, (compile(found[0], code.co_filename, "exec", dont_inherit=True), frame.f_globals))
    except SystemExit:
        raise
    except BaseException as error:
        report, trace = sys.excepthook, error.__traceback__.tb_next
        sys.excepthook = lambda kind, value, _: report(kind, value.with_traceback(trace), trace)
        raise
    raise SystemExit


if sys.version_info >= (3, 8):
    import _ast as ast
    import builtins
    import posix
    from _frozen_importlib_external import SourceFileLoader
    from _io import FileIO
    from os.path import realpath  # site has loaded it

    RECORDER = make_recorder(PLAN["hits"])
    plain_compile, builtins.compile = builtins.compile, compile
    plain_get_code, SourceFileLoader.get_code = SourceFileLoader.get_code, get_code
    if getattr(sys, "argv", None) and find(sys.argv[0]):
        sys.setprofile(take_over_script)
