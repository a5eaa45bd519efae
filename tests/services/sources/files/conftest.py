import pytest

from services.sources.files.reader import read_files
from services.sources.spec import FileSource


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    """Reads one file's content, or a folder given as {name: content}."""

    def read(content, name="ABC.csv", **options):
        files = content if isinstance(content, dict) else {name: content}
        for each, data in files.items():
            (tmp_path / each).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / each).write_bytes(data if isinstance(data, bytes) else data.encode())
        path = tmp_path if isinstance(content, dict) else tmp_path / name
        return read_files(FileSource((str(path),), **options), note=notes.append)

    return read
