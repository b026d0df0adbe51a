import pytest


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Writes text or bytes to a file, and gives its path."""
    folder = tmp_path_factory.mktemp("files")

    def save(content, name="input.txt"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save
