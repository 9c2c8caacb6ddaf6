"""Plain HTML, by which episodes and results show themselves in a notebook."""

from collections.abc import Iterable, Sequence
from html import escape

from fslviz.data.dataset import Dataset

MOST_PICTURES = 30  # in one cell


def pictures(dataset: Dataset, rows: Sequence[int], size: int = 40) -> str:
    """Return the rows' thumbnails as HTML, or their count if the data has no pictures."""
    if not dataset.picture:
        return f"{len(rows):,}"
    tags = [
        f'<img src="{dataset.thumbnail(row)}" alt="" title="{escape(dataset.images["name"].iat[row])}" '
        f'width="{size}" style="display:inline;margin:1px;background:#fff">'
        for row in rows[:MOST_PICTURES]
    ]
    return "".join(tags) + (f" and {len(rows) - MOST_PICTURES:,} more" if len(rows) > MOST_PICTURES else "")


def table(caption: str, headings: Sequence[str], rows: Iterable[tuple[str, Sequence[str]]]) -> str:
    """Return an HTML table. Each row is a title, which is escaped, and cells, which are HTML already."""
    left = 'style="text-align:left"'
    head = "".join(f"<th {left}>{escape(heading)}</th>" for heading in headings)
    body = "".join(
        f"<tr><th {left}>{escape(title)}</th>{''.join(f'<td {left}>{cell}</td>' for cell in cells)}</tr>"
        for title, cells in rows
    )
    # The classes keep Jupyter from reading a name with dollar signs as mathematics.
    whole = f"<p>{escape(caption)}</p><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{whole}</div>'
