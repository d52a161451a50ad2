"""An executed notebook as one HTML page that makes no request."""

import copy
import json
import re
from pathlib import Path
from typing import Any

from jinja2 import pass_context
from jinja2.utils import htmlsafe_json_dumps
from nbconvert import HTMLExporter
from plotly.offline import get_plotlyjs

from ..drawing.style import CONFIG
from .formulas import markdown_to_html
from .recording import MIME_TYPE

_FIGURE, _WIDGET = "application/vnd.plotly.v1+json", "application/vnd.jupyter.widget-view+json"
_LAB_ONLY = "lab-only"  # the tag of a cell that a report leaves out


class _Exporter(HTMLExporter):
    @pass_context
    def markdown2html(self, context: Any, source: str) -> str:
        folder = context["resources"]["metadata"]["path"]
        return markdown_to_html(source, folder, context.get("cell", {}).get("attachments"))


def render(executed: Any, folder: Path) -> str:
    """The page for a notebook from `running.run`, whose Markdown finds pictures from `folder`."""
    notebook = copy.deepcopy(executed)
    notebook.cells = [cell for cell in notebook.cells if _LAB_ONLY not in cell.metadata.get("tags", [])]
    has_figures = False
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if MIME_TYPE not in output.get("data", {})]
            for output in cell.outputs:
                if "data" in output:
                    has_figures |= _FIGURE in output.data
                    output.data = _static(output.data)
    exporter = _Exporter(
        template_file="report.html.j2",
        extra_template_paths=[str(Path(__file__).parent)],
        exclude_input_prompt=True,
        exclude_output_prompt=True,
    )
    resources = {
        "metadata": {"name": _title(notebook), "path": str(folder)},
        "plotly": get_plotlyjs() if has_figures else "",
        "plotly_config": json.dumps(CONFIG | {"responsive": True}),
    }
    return exporter.from_notebook_node(notebook, resources)[0]


def _static(data: dict[str, Any]) -> dict[str, Any]:
    """An output in a form that needs neither JupyterLab nor MathJax."""
    if _FIGURE in data:
        script = f'<script type="application/json">{htmlsafe_json_dumps(data[_FIGURE])}</script>'
        return {"text/html": f'<div class="figure">{script}</div>'}
    if _WIDGET in data:
        return {"text/html": '<p class="note">Open the notebook in JupyterLab to use this widget.</p>'}
    if "text/latex" in data and "text/html" not in data:
        return {"text/markdown": data["text/latex"]}
    return data


def _title(notebook: Any) -> str:
    about = notebook.metadata.vkbench
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    heading = re.search(r"^# (.+)", prose, re.MULTILINE)
    return " · ".join([heading[1] if heading else about["notebook"], *about["data"]])
