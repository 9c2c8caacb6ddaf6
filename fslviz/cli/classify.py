"""`fslviz classify`"""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from fslviz.cli import options
from fslviz.cli.telling import tell_skipped
from fslviz.errors import FslvizError
from fslviz.progress import tell

if TYPE_CHECKING:
    from fslviz.analysis.classification import Classification


def classify(
    support: Annotated[
        str,
        Argument(
            metavar="[SUPPORT_DIR]",
            help="A folder or zip with a folder for each class, or a table of labels. Optional with --names.",
        ),
    ],
    queries: Annotated[
        str | None, Argument(metavar="QUERY_DIR", help="A folder or zip of pictures, or one picture.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="CSV", help="[default: standard output]")] = None,
    names: Annotated[str, Option(metavar="A,B,...", help="Classes that have no example.")] = "",
    answers: Annotated[
        Path | None,
        Option(
            metavar="CSV", help="A person's answers: file and label, or an earlier output that was corrected."
        ),
    ] = None,
    manifest: Annotated[
        Path | None, Option(metavar="CSV", help="Also write a manifest that opens as DATA.")
    ] = None,
    copy: Annotated[
        Path | None, Option(metavar="DIR", help="Also copy the pictures into class folders here.")
    ] = None,
    method: Annotated[
        str,
        Option(metavar="NAME", help="The default uses the pictures together. protonet labels each alone."),
    ] = "mixture",
    backbone: options.Backbones = None,
    space: options.Space = None,
    lam: options.Lam = None,
    layout: options.Layout = None,
    columns: options.Columns = None,
    model: options.Model = None,
    plugin: options.Plugin = None,
    device: options.Device = None,
) -> None:
    """Label new pictures from a few examples of each class, or from the classes' names."""
    from fslviz import outputs
    from fslviz.analysis.classification.exports import require_new_folder
    from fslviz.analysis.classification.opening import classify as classified
    from fslviz.data.files import Folder
    from fslviz.data.opening import existing
    from fslviz.data.unlabelled import Originals

    if queries is None and not names:
        raise FslvizError("Give a folder of examples and one of pictures, or the pictures and --names.")
    examples, pictures = (None, support) if queries is None else (support, queries)
    targets = [
        outputs.require_writable(path, kind)
        for path, kind in ((out, outputs.LABELS), (manifest, outputs.MANIFEST))
        if path
    ]
    if len(set(targets)) < len(targets):
        raise FslvizError("--out and --manifest need a file each.")
    if answers:
        existing(answers, "table of answers")
    if copy:
        require_new_folder(
            copy, Originals(Folder(Path(support).expanduser()), Folder(Path(pictures).expanduser()))
        )
    changes: dict[str, Any] = {} if lam is None else {"lam": lam}
    done = classified(
        examples, pictures, method, backbone, layout, model, columns, names=names, space=space, **changes
    )
    done = done.answer(answers) if answers else done
    _tell_about(done, method)
    if manifest:
        done.save_manifest(manifest)
    if copy:
        done.copy_to(copy)
    tell(*(f"Wrote {path}." for path in (manifest, copy) if path))
    if out is None:
        text = outputs.spreadsheet_csv(done.table()) if _prints_to_a_file() else [done.csv().encode()]
        sys.stdout.buffer.writelines(text)
        return
    outputs.write_table(done.table(), out, outputs.LABELS)
    tell(f"Wrote {len(done.episode.query):,} labels to {out}.")


def _tell_about(done: "Classification", method: str) -> None:
    from fslviz.figures.gallery import summary_of
    from fslviz.methods import entry_of

    workspace, entry = done.workspace, entry_of(done.result.method)
    report = workspace.dataset.report
    counts = ", ".join(
        f"{label} ({count})" for label, count in workspace.dataset.counts().sum(axis=1).items()
    )
    tell(f"Examples: {counts}. Labels come from {report.layout}.", *report.notes)
    tell_skipped(done.skipped)
    tell(*workspace.notes(workspace.method(method).needs_knowledge))
    if entry and entry.transductive:
        tell(
            f"{done.result.title} uses the pictures together, so each label depends on the others. "
            "--method protonet labels each alone."
        )
    else:
        tell("The column belongs uses the pictures together.")
    tell(summary_of(done))


def _prints_to_a_file() -> bool:
    """A spreadsheet may open that. A program at the end of a pipe wants no byte order mark."""
    with suppress(OSError):
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    return False
