import pytest

from pendula.recordings.reading import read_recording


@pytest.fixture
def saved(tmp_path):
    def save(content, name="recording.csv"):
        (path := tmp_path / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return path

    return save


@pytest.fixture
def read(saved):
    return lambda content: read_recording(saved(content))
