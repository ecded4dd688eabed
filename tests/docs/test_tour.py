"""The notebook runs from top to bottom, and shows what its text says that it will."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient


def test_the_tour_runs(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "docs" / "tour.ipynb", as_version=4)
    timeouts = {"startup_timeout": 10**6, "iopub_timeout": 10**6}
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}, **timeouts).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.output_type == "stream"] == []
    shown = [output.data for output in outputs]
    assert sum("image/png" in data for data in shown) == 1
    assert sum(data["text/plain"] == "'agree'" for data in shown) == 2
    assert sum("Disagree:" in data.get("text/html", "") for data in shown) == 1
