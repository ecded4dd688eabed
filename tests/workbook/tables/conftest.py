import pytest

from bayesbook.tables import delimited, load


@pytest.fixture(params=["one block", "many blocks"])
def read(request, tmp_path, monkeypatch):
    """Load content from a file, whole and in blocks of a few rows."""
    if request.param == "many blocks":
        monkeypatch.setattr(delimited, "_BLOCK", 96)

    def from_file(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, **{"y": "y"} | options)

    return from_file
