"""The book's code: scripts and the library's own functions, each able to run by itself."""

import ast
import inspect
import textwrap
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from io import StringIO

from bayesbook.lessons.blocks import Blocks, Code, say


def code(*functions: Callable[..., object], then: str = "") -> Code:
    """The functions' own source with the imports that it needs, `then` a few lines that use it."""
    source = _excerpt(functions, then)
    return Code(source, _output(source))


def try_it(invitation: str, script: str) -> Blocks:
    """A script that prints the chapter's numbers. A line ending in `# try VALUE` is to change."""
    yield say(f"## Try it\n\nPaste this into Python. {inspect.cleandoc(invitation)}")
    yield code(then=script)


def _excerpt(functions: Sequence[Callable[..., object]], then: str) -> str:
    """The imports that the functions and `then` need, the functions, and `then`."""
    body = "\n\n".join([*map(_abridged, functions), inspect.cleandoc(then)]).rstrip()
    nodes = list(ast.walk(ast.parse(body)))
    needed = {node.id for node in nodes if isinstance(node, ast.Name)}
    needed -= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    needed -= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    origins = {"np": ("import numpy as", "np")} if functions else {}
    for function in functions:
        origins |= _origins(function)
    statements: dict[str, list[str]] = defaultdict(list)
    for start, last in sorted(origins[name] for name in needed & origins.keys()):
        statements[start].append(last)
    lines = [f"{start} {', '.join(names)}" for start, names in statements.items()]
    lines.sort(key=lambda line: ("bayesbook" in line, line.startswith("from"), line))
    return ("\n".join(lines) + "\n\n" + body).lstrip()


def _output(source: str) -> str:
    """Run the book's own source in a namespace of its own, and return what it prints."""
    printed = StringIO()
    exec(source, {"print": partial(print, file=printed)})
    return printed.getvalue().rstrip()


def _abridged(function: Callable[..., object]) -> str:
    """With the docstring cut to its first line, which is the formula."""
    source = textwrap.dedent(inspect.getsource(function))
    definition = next(n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef))
    docstring, lines = definition.body[0], source.splitlines()
    formula = (ast.get_docstring(definition) or "").partition("\n")[0]
    if formula:
        lines[docstring.lineno - 1 : docstring.end_lineno] = [f'    """{formula}"""']
    return "\n".join(filter(None, lines))  # at a prompt, a blank line would end the function


def _origins(function: Callable[..., object]) -> dict[str, tuple[str, str]]:
    """For each global name of the function's module, the two halves of a line that imports it."""
    module = inspect.getmodule(function)
    assert module is not None
    origins = {name: (f"from {module.__name__} import", name) for name in vars(module)}
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.ImportFrom):
            start = f"from {node.module} import"
            origins |= {n.asname or n.name: (start, ast.unparse(n)) for n in node.names}
        elif isinstance(node, ast.Import):
            for n in node.names:
                start, _, last = f"import {ast.unparse(n)}".rpartition(" ")
                origins[n.asname or n.name] = start, last
    return origins
