"""The one reading of a chapter's TeX that the terminal and the book share."""

import html
from itertools import pairwise
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

BREAK = r"\allowbreak"  # where a narrow page may carry one formula on to the next line
SIGNED = [[before, "−"] for before in "=(,"]  # there, a minus is a sign and takes no space


def parse(tex: str, display: str = "inline") -> Element:
    """MathML, with the few symbols fixed that latex2mathml would not set as TeX does."""
    tree: Element = convert_to_element(tex.replace("−", "-").replace(BREAK, ""), display=display)
    for node in tree.iter():
        for before, sign in pairwise(node):
            if [html.unescape(each.text or "") for each in (before, sign)] in SIGNED:
                sign.set("form", "prefix")
        node.text = node.text and html.unescape(node.text)
        match node.tag, node.text:
            case "mi", "~":
                node.tag, node.text = "mo", "∼"
            case "mi", "E":
                node.set("mathvariant", "normal")
            case "mi", "log" | "exp":
                node.tag, node.attrib = "mo", {"lspace": "0.17em", "rspace": "0.17em"}
            case "mover", _ if html.unescape(node[1].text or "") == "¯":
                node.set("accent", "true")  # or the bar is shrunk to a dot
            case "msup", _ if html.unescape(node[1].text or "") in {"′", "″"}:
                node.tag = "mrow"  # a prime is raised already
            case "mo", "/" | "|":
                node.attrib |= {"lspace": "0", "rspace": "0"}
    return tree


def pieces(tex: str) -> list[str]:
    r"""Formulas that `\qquad` sets side by side, which a narrow page may set one above another."""
    return [piece.strip() for piece in tex.split(r"\qquad")]
