"""Messages are written with the command's options. In Python they name its keywords instead."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

RENAMED = {
    "candidate": "candidates",
    "coin": "coins",
    "out": "checkpoint",
    "prior": "priors",
    "scheduler": "executor",
}
FUNCTIONS = {"priors": "compare_priors"}

_ENDS = r"(?=[.,;:?)]*(?:\s|$))"
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)"""
_VALUE = rf"{_QUOTED}|[A-Z]{{2,}}{_ENDS}|[^\s=]+=(?:\w+\[[^]]*\]|\S+?){_ENDS}"
_OPTION = rf"(?<![^\s(])--(?P<name>[a-z]+(?:-[a-z]+)*){_ENDS}"
_OPTION += rf"(?P<values>(?: (?:--(?P=name) )?(?:{_VALUE}))*)"
_COMMAND = r"`bayesbook (?P<command>\w+)(?P<rest> [a-z-]+)?`"
_FILE = r"(?P<file>\ba FILE(?:, --data)?)"

_on_command_line = False


@contextmanager
def command_line() -> Iterator[None]:
    """Messages stay as they are written."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before


def worded(message: str, verbatim: Iterable[str] = ()) -> str:
    """For its reader. Text in quotes or brackets is the user's own, as are the `verbatim` texts.

    >>> print(worded("'--y' is constant; drop --prior-from, or pass --rename b=weights"))
    '--y' is constant; drop `prior_from=`, or pass rename={"b": "weights"}
    """
    if _on_command_line:
        return message
    own = [*map(re.escape, sorted(verbatim, key=len, reverse=True)), _QUOTED, r"\[[^]]*\]"]
    return re.sub("|".join([*own, _OPTION, _COMMAND, _FILE]), _in_python, message)


def _in_python(found: re.Match[str]) -> str:
    if found["file"]:
        return "`data=`"
    if (command := found["command"]) and "--" not in (rest := found["rest"] or ""):
        scenario = f'("{rest.strip()}")' if rest else ""
        return f"`bayesbook.{FUNCTIONS.get(command, command)}{scenario}`"
    if not (name := found["name"]):
        return found[0]
    keyword = RENAMED.get(name, name.replace("-", "_"))
    if name.startswith("no-"):
        return f"`{keyword[3:]}=False`{found['values']}"
    if not (values := re.findall(_VALUE, found["values"].replace(f"--{name} ", ""))):
        return f"`{keyword}=`"
    if name not in ("prior", "candidate", "coin", "rename", "derive") or "=" not in values[0]:
        return f"{keyword}={' '.join(values)}"
    mark = "" if name == "coin" else '"'
    pairs = [each.strip("\"'").partition("=") for each in values]
    items = [f"{mark}{key}{mark}: {mark}{value}{mark}" for key, _, value in pairs]
    if name == "candidate":
        return f"{keyword}=[{{{'}, {'.join(items)}}}]"
    return f"{keyword}={{{', '.join(items)}}}"
