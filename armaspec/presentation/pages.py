"""Self-contained HTML pages."""

import base64
import io
import os
from pathlib import Path
from typing import Any

import jinja2

from armaspec.files import replacing
from armaspec.presentation.style import write_figure

# Sharp at the page's width, at about 100 kB a picture.
DPI = 140


def png_of(drawn: Any) -> bytes:
    """A figure, or the figure of some axes, which is then closed."""
    image = io.BytesIO()
    write_figure(drawn, image, dpi=DPI)
    return image.getvalue()


def embedded(drawn: Any) -> str:
    """A picture, or its PNG, as the address of an image."""
    return (
        "data:image/png;base64,"
        + base64.b64encode(drawn if isinstance(drawn, bytes) else png_of(drawn)).decode()
    )


def write_page(template: str, path: str | os.PathLike[str], **values: Any) -> Path:
    """Fill a template of this package, with every value escaped, and write it atomically."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader("armaspec.presentation", ""), autoescape=True)
    page = templates.get_template(template).render(**values)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
    return Path(path)
