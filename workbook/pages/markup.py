"""Markdown, TeX, Python and figures as HTML that needs nothing from outside the page."""

import base64
import re
from collections.abc import Mapping
from importlib.metadata import version
from mimetypes import types_map
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import tostring

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup
from matplotlib.figure import Figure
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from bayesbook.drawing.style import save, stack
from bayesbook.lessons.mathematics import BREAK, parse, pieces
from bayesbook.printing.result import conclusion, explanation, setting, table


def render(template: str, **values: object) -> str:
    """Fill a template. Whatever no filter below has marked as HTML is escaped."""
    pages = Environment(
        loader=PackageLoader("bayesbook.pages", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"prose": prose, "python": python, "image": image, "panels": panels}
    pages.globals |= {"setting": setting, "table": table, "conclusion": conclusion}
    pages.globals["explanation"] = explanation
    pages.tests["kind"] = lambda block, name: type(block).__name__ == name
    return pages.get_template(template).render(values, version=version("bayesbook"))


def prose(markdown: str) -> Markup:
    """The project's own Markdown, with formulas as MathML. A user's text never comes this way."""
    page = _MARKDOWN.render(re.sub(r"(?m)^## ", "### ", markdown))  # the chapter's title is the h2
    return Markup(re.sub(r"</span>([.,;:?)]+)", r"\1</span>", page))  # no line starts with a stop


def python(source: str) -> Markup:
    """Highlighted source."""
    return Markup(highlight(source, PythonLexer(), HtmlFormatter()))


def image(figure: Figure, alt: str, form: str) -> Markup:
    """The figure inside an <img>: "svg" is sharp at any size, and "png" is small for any data."""
    return Markup('<img src="{}" width="{}" height="{}" alt="{}">').format(
        *_embedded(figure, form), alt
    )


def panels(figure: Figure, alt: str) -> Markup:
    """A wide figure, and for a narrow screen the same in one column. The figure is left so."""
    wide = image(figure, alt, "png")
    stack(figure)
    narrow = Markup('media="screen and (max-width: 40rem)" srcset="{}" width="{}" height="{}"')
    return Markup("<picture><source {}>{}</picture>").format(
        narrow.format(*_embedded(figure, "png")), wide
    )


def _embedded(figure: Figure, form: str) -> tuple[str, int, int]:
    """A data URL, a width and a height."""
    with TemporaryDirectory() as folder:
        save(figure, path := Path(folder, f"figure.{form}"))
        data = base64.b64encode(path.read_bytes()).decode()
    width, height = (round(100 * inches) for inches in figure.get_size_inches())
    return f"data:{types_map[path.suffix]};base64,{data}", width, height


def _mathml(tex: str, options: Mapping[str, object]) -> str:
    def formula(tex: str, display: str) -> str:
        return "".join(tostring(parse(part, display), "unicode") for part in tex.split(BREAK))

    if not options["display_mode"]:
        return formula(tex, "inline")
    return "".join(f"<span>{formula(piece, 'block')}</span>" for piece in pieces(tex))


_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "typographer": True})
    .enable(["table", "smartquotes"])
    .use(dollarmath_plugin, renderer=_mathml, allow_labels=False)
)
