"""TeX as one line of Unicode, read off the same MathML that the book shows."""

import re
from xml.etree.ElementTree import Element

from bayesbook.lessons.mathematics import parse

RAISED = dict(zip("0123456789+−()nikhtdT⊤′″", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱᵏʰᵗᵈᵀᵀ′″", strict=True))
LOWERED = dict(zip("0123456789+−=aehijkmnstx", "₀₁₂₃₄₅₆₇₈₉₊₋₌ₐₑₕᵢⱼₖₘₙₛₜₓ", strict=True))
ACCENTS = {"^": "\u0302", "¯": "\u0304", "~": "\u0303"}
DECORATIONS = {*RAISED.values(), *LOWERED.values(), *ACCENTS.values()}
BETWEEN = set("=≈∝~∼<>≤≥≠→+−×·⋅∣‖")
BEFORE = {"∑", "∏", "∫", "log"}
SPELLED = {"∣": "|", "∑": "Σ", "∏": "Π", "∼": "~"}


def as_text(tex: str) -> str:
    r"""A formula for a terminal. A fraction gains the brackets that one line needs.

    >>> as_text(r"\frac{\alpha + h}{2 \sigma^2} \le x_{t-1}")
    '(α + h)/(2σ²) ≤ xₜ₋₁'
    """
    line = re.sub(r" +", " ", _read(parse(tex)))
    return re.sub(r"(?<=[(\[]) | (?=[)\],])", "", line).strip()


def _read(node: Element) -> str:
    parts = [_read(child) for child in node]
    if node.tag == "mrow":
        _bracket_factors(list(node), parts)
    match node.tag:
        case "mfrac":
            return f"{_grouped(parts[0])}/{_grouped(parts[1])}"
        case "msqrt":
            return f"√{_grouped(''.join(parts))}"
        case "mover":
            return parts[0] + ACCENTS[parts[1].strip()]
        case "msub" | "msup" | "msubsup":
            return _scripted(node.tag, *parts)
        case "mspace":
            return " "
    return _row(parts) if parts else _symbol(node.text or "")


def _bracket_factors(nodes: list[Element], parts: list[str]) -> None:
    """What follows a/b with no sign between would seem to be part of b."""
    for i, node in enumerate(nodes[:-1]):
        if node.tag == "mfrac" and parts[i + 1].strip() not in BETWEEN | {")", "]", ","}:
            parts[i] = f"({parts[i]})"


def _symbol(text: str) -> str:
    spelled = SPELLED.get(text, text).replace("\xa0", " ")
    return f" {spelled} " if text in BETWEEN | BEFORE else ", " if text == "," else spelled


def _row(parts: list[str]) -> str:
    """Side by side. A minus with nothing to subtract from is a sign, and keeps no space."""
    line = ""
    for part in parts:
        last = line.rstrip()[-1:]
        is_sign = part.strip() in {"−", "+"} and (not last or last in BETWEEN | set("([,|"))
        line += part.strip() if is_sign else part
    return line


def _scripted(tag: str, base: str, *scripts: str) -> str:
    marks = {"msub": "_", "msup": "^", "msubsup": "_^"}[tag]
    line, after = base.rstrip(), " " if base.endswith(" ") else ""
    for mark, script in zip(marks, scripts, strict=True):
        letters, tight = LOWERED if mark == "_" else RAISED, script.replace(" ", "")
        if set(tight) <= set(letters):
            line += "".join(letters[letter] for letter in tight)
        else:
            line, after = line + mark + _grouped(script), " "
    return line + after


def _grouped(text: str) -> str:
    """In brackets, unless it already reads as one thing: a number, a symbol, (…) or P(…)."""
    text = outline = text.strip()
    while (simpler := re.sub(r"\([^()]*\)", "□", outline)) != outline:
        outline = simpler
    bare = "".join(c for c in outline if c not in DECORATIONS)
    return text if re.fullmatch(r"[\d.]+|[pP]?□|.", bare) else f"({text})"
