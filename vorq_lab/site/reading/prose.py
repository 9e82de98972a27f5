"""A notebook's Markdown and code, as a page's HTML."""

from collections.abc import Collection
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup, Tag
from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from vorq_lab.site.reading.notebook import Cell

PHONE = "(max-width: 620px)"


def highlighted(code: str) -> str:
    return str(highlight(code, PythonLexer(), HtmlFormatter(nowrap=True)))


_MARKDOWN = MarkdownIt(
    "commonmark", {"highlight": lambda code, kind, _: highlighted(code) if kind == "python" else ""}
).enable(["table", "strikethrough"])


def prose(cell: Cell, pages: Collection[str], files: Path) -> str:
    """A link to a notebook leads to its page, and any other to the site's `files`."""
    soup = BeautifulSoup(_MARKDOWN.render(cell.source), "html.parser")
    for link in soup.select("a[href]"):
        link["href"] = _address(str(link["href"]), pages)
    for picture in soup.select("img[src]"):
        source = str(picture["src"])
        attached = cell.attachments.get(unquote(source).removeprefix("attachment:"), {})
        for kind, data in attached.items():
            source = f"data:{kind};base64,{''.join(data)}"
        picture["src"] = _address(source, pages)
        _offer_narrow(soup, picture, files)
    for title in soup.select("th:empty"):
        title.name = "td"  # A screen reader would announce a heading with no words.
    return str(soup)


def _address(link: str, pages: Collection[str]) -> str:
    parts = urlsplit(link)
    if parts.scheme or parts.netloc or not parts.path or parts.path.startswith("/"):
        return link
    name = parts.path.removesuffix(".ipynb")
    if unquote(name) in pages:
        return parts._replace(path=f"{name}.html").geturl()
    return f"../files/{link}"


def _offer_narrow(soup: BeautifulSoup, picture: Tag, files: Path) -> None:
    """A phone gets `x.narrow.svg` in place of `x.svg`, if there is one."""
    source = str(picture["src"])
    if not source.startswith("../files/"):
        return
    path = PurePosixPath(source)
    narrow = path.with_suffix(f".narrow{path.suffix}")
    if (files / unquote(str(narrow.relative_to("../files")))).is_file():
        picture.wrap(soup.new_tag("picture"))
        picture.insert_before(soup.new_tag("source", media=PHONE, srcset=str(narrow)))
