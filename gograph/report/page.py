"""The frame of every HTML page: one file, with nothing fetched from elsewhere."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from gograph.core.files import PathLike, replacing

# Ids and names come from users' files, so every value is escaped unless it is `Markup`.
_templates = Environment(
    loader=PackageLoader("gograph.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(path: PathLike, template: str, **values: Any) -> None:
    """Fill a template that extends `base.html`, with its blocks `title`, `style` and `body`."""
    with replacing(path) as draft:
        draft.write_text(_templates.get_template(template).render(values), encoding="utf-8")
