"""A built site, served to a whole room over one Wi-Fi network."""

import gzip
import os
from mimetypes import guess_type
from pathlib import Path

from fastapi import Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers
from starlette.types import Scope

_SHRINKS = (".js", ".mjs", ".wasm", ".css", ".html")
_CHUNK_BYTES = 1 << 19


class CourseFiles(StaticFiles):
    """Compresses the site's code once, and not for each attendee."""

    def __init__(self, site: Path) -> None:
        super().__init__(directory=site, html=True)
        for path in list(site.rglob("*")):
            packed = Path(f"{path}.gz")
            if path.suffix in _SHRINKS and not packed.exists():
                packed.write_bytes(gzip.compress(path.read_bytes(), compresslevel=6))

    def file_response(
        self,
        full_path: str | os.PathLike[str],
        stat_result: os.stat_result,
        scope: Scope,
        status_code: int = 200,
    ) -> Response:
        path = Path(full_path)
        if path.suffix in _SHRINKS and "gzip" in Headers(scope=scope).get("accept-encoding", ""):
            packed = Path(f"{path}.gz")
            response = super().file_response(packed, packed.stat(), scope, status_code)
            kind = guess_type(path)[0] or "application/octet-stream"
            response.headers.update(
                {"Content-Encoding": "gzip", "Content-Type": kind, "Vary": "Accept-Encoding"}
            )
        else:
            response = super().file_response(path, stat_result, scope, status_code)
        if isinstance(response, FileResponse):
            response.chunk_size = _CHUNK_BYTES
        return response
