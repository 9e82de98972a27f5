"""A built site, served to a whole room over one Wi-Fi network."""

import gzip
import os
from functools import lru_cache
from mimetypes import guess_type
from pathlib import Path

from fastapi import Response
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers
from starlette.types import Scope

_SHRINKS = (".js", ".wasm", ".css", ".html")
_CHUNK_BYTES = 1 << 19
_NOT_BUILT = """<!doctype html><html lang="en"><meta http-equiv="refresh" content="5">
<meta name="viewport" content="width=device-width"><title>VORQ Lab</title>
<p>The course is being built, and will open here by itself. <a href="/">The room</a> is open."""


class CourseFiles(StaticFiles):
    """The site may still be on its way, or be replaced while it is served."""

    def __init__(self, site: Path) -> None:
        site.mkdir(exist_ok=True)
        super().__init__(directory=site, html=True)
        self._front_page = site / "index.html"

    async def get_response(self, path: str, scope: Scope) -> Response:
        if not self._front_page.exists():
            return HTMLResponse(_NOT_BUILT, 503)
        return await super().get_response(path, scope)

    def lookup_path(self, path: str) -> tuple[str, os.stat_result | None]:
        full_path, found = super().lookup_path(path)
        if found and full_path.endswith(_SHRINKS) and Path(full_path).is_file():
            _packed(full_path, found.st_mtime_ns)  # This runs on a thread, and so blocks nobody.
        return full_path, found

    def file_response(
        self,
        full_path: str | os.PathLike[str],
        stat_result: os.stat_result,
        scope: Scope,
        status_code: int = 200,
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        if not isinstance(response, FileResponse):
            return response
        response.chunk_size = _CHUNK_BYTES
        accepted = Headers(scope=scope).get("accept-encoding", "")
        if not (str(full_path).endswith(_SHRINKS) and "gzip" in accepted):
            return response
        headers = {name: response.headers[name] for name in ("etag", "last-modified")}
        headers |= {"Content-Encoding": "gzip", "Vary": "Accept-Encoding"}
        body = _packed(str(full_path), stat_result.st_mtime_ns)
        return Response(body, status_code, headers, guess_type(full_path)[0])


@lru_cache(maxsize=2000)
def _packed(path: str, changed_at: int) -> bytes:
    """Compress the site's code once, and not for each attendee."""
    return gzip.compress(Path(path).read_bytes(), compresslevel=6)
