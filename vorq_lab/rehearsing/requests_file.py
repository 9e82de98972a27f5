"""The reader's own requests, for a live rehearsal or a measurement."""

from vorq_lab.errors import InputError
from vorq_lab.files import Json, Readable, json_values, read_text

MAX_REQUESTS_BYTES = 50_000_000


def read_requests(file: Readable | None) -> list[Json]:
    """Read JSON objects: one, a list of them, or one on each line. Each is a job's `input`."""
    if file is None:
        return []
    requests = json_values(read_text(file, MAX_REQUESTS_BYTES), str(file))
    if not requests or not all(isinstance(request, dict) and request for request in requests):
        raise InputError(f'{file}: must hold JSON objects, such as {{"messages": [...]}}.')
    return requests
