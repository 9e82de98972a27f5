"""A notebook's Markdown cell as a part of a page, with its links and pictures mended."""

from base64 import b64encode
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from posixpath import normpath
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup, Tag

from vorq_lab.site.reading.markdown import Drawing, draw_markdown
from vorq_lab.site.reading.notebook import Cell

PHONE = "(max-width: 620px)"
_FILES = "../files/"


def prose(cell: Cell, pages: Collection[str], files: Path) -> Drawing:
    """A link to a notebook leads to its page, and any other to the site's `files`."""
    html, faults = draw_markdown(cell.source)
    soup = BeautifulSoup(html, "html.parser")
    for link in soup.select("a[href]"):
        given = str(link["href"])
        link["href"] = address = _address(given, pages)
        if _is_missing(address, files):
            faults.append(f"the link to {unquote(given)} leads nowhere")
    for picture in soup.select("img[src]"):
        given = str(picture["src"])
        picture["src"] = address = _attached(given, cell) or _address(given, pages)
        if address.startswith("attachment:") or _is_missing(address, files):
            faults.append(f"the picture {unquote(given)} is missing. Attach it to the cell")
        _offer_narrow(soup, picture, files)
    for title in soup.select("th:empty"):
        title.name = "td"  # A screen reader would announce a heading with no words.
    return Drawing(str(soup), faults)


def _attached(source: str, cell: Cell) -> str:
    name = source.removeprefix("attachment:")
    attached = cell.attachments.get(unquote(name)) or cell.attachments.get(name, {})
    for kind, lines in attached.items():
        data = "".join(lines)
        if "<" in data:  # Some editors keep an SVG as its text.
            data = b64encode(data.encode()).decode()
        return f"data:{kind};base64,{data}"
    return ""


def _address(link: str, pages: Collection[str]) -> str:
    parts = urlsplit(link)
    if parts.scheme or parts.netloc or not parts.path or parts.path.startswith("/"):
        return link
    name = normpath(parts.path).removesuffix(".ipynb")
    if unquote(name) in pages:
        return parts._replace(path=f"{name}.html").geturl()
    return _FILES + link


def _is_missing(address: str, files: Path) -> bool:
    path = unquote(urlsplit(address).path)
    return address.startswith(_FILES) and not (files / path.removeprefix(_FILES)).exists()


def _offer_narrow(soup: BeautifulSoup, picture: Tag, files: Path) -> None:
    """A phone gets `x.narrow.svg` in place of `x.svg`, if there is one."""
    source = str(picture["src"])
    if not source.startswith(_FILES):
        return
    path = PurePosixPath(source)
    narrow = path.with_suffix(f".narrow{path.suffix}")
    if (files / unquote(str(narrow.relative_to(_FILES)))).is_file():
        picture.wrap(soup.new_tag("picture"))
        picture.insert_before(soup.new_tag("source", media=PHONE, srcset=str(narrow)))
