"""`fslviz classify`"""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

import fslviz
from fslviz.cli import options
from fslviz.cli.telling import tell_skipped
from fslviz.errors import FslvizError
from fslviz.progress import tell

if TYPE_CHECKING:
    import pandas as pd

    from fslviz.analysis.classification import Classification

_WITH_A_CLASSIFIER = ("support", "queries", "out", "truth", "backbone", "model", "plugin", "device")


def classify(
    context: Context,
    support: Annotated[
        str,
        Argument(
            metavar="[SUPPORT_DIR]",
            help="A folder or zip with a folder for each class, a table of labels, or a saved classifier. "
            "Optional with --names.",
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
            metavar="CSV",
            help="A person's answers: file and label, or an earlier output with its column answer filled in.",
        ),
    ] = None,
    new_classes: Annotated[str, Option(metavar="A,B,...", help="Classes that the answers may add.")] = "",
    manifest: Annotated[
        Path | None, Option(metavar="CSV", help="Also write a manifest that opens as DATA.")
    ] = None,
    copy: Annotated[
        Path | None, Option(metavar="DIR", help="Also copy the pictures into class folders here.")
    ] = None,
    truth: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Known labels to score against, as file and label. None is learnt."),
    ] = None,
    save: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write a classifier, to give later in place of SUPPORT_DIR."),
    ] = None,
    sides_map: Annotated[
        Path | None,
        Option(
            "--map", metavar="FILE", help="Also draw the examples and pictures: .png, .svg, .pdf or .html."
        ),
    ] = None,
    method: Annotated[
        str,
        Option(metavar="NAME", help="The default uses the pictures together. protonet labels each alone."),
    ] = "mixture",
    backbone: options.Backbones = None,
    space: options.ClassifySpace = None,
    pooling: options.ClassifyPooling = None,
    lam: options.Lam = None,
    layout: options.Layout = None,
    columns: options.Columns = None,
    model: options.Model = None,
    plugin: options.Plugin = None,
    device: options.Device = None,
) -> None:
    """Label new pictures from a few examples of each class, from the classes' names, or by a saved classifier."""
    from fslviz import outputs
    from fslviz.analysis.classification.answers import Said
    from fslviz.analysis.classification.exports import require_new_folder
    from fslviz.analysis.classification.opening import classify as classified
    from fslviz.analysis.classification.overwriting import keep_lapsed, require_no_answer_lost
    from fslviz.analysis.classification.sentences import of_score
    from fslviz.data.files import Folder
    from fslviz.data.opening import existing
    from fslviz.data.unlabelled import Originals

    if queries is None and not names:
        raise FslvizError("Give a folder of examples and one of pictures, or the pictures and --names.")
    examples, pictures = (None, support) if queries is None else (support, queries)
    for table in filter(None, (answers, truth)):
        existing(table, "table of labels")
    said, tables = Said.of(answers or {}), ((out, outputs.LABELS), (manifest, outputs.MANIFEST))
    given = Originals(Folder(Path(support).expanduser()), Folder(Path(pictures).expanduser()))
    page = sides_map and sides_map.suffix.lower() not in (".svg", ".pdf", ".png")
    others = (save, outputs.CLASSIFIER), (sides_map, outputs.PAGE if page else outputs.FIGURE)
    targets = [require_no_answer_lost(path, kind, said.answers, given) for path, kind in tables if path]
    targets += [outputs.require_writable(path, kind) for path, kind in others if path]
    targets += [require_new_folder(copy, given)] if copy else []
    if len(set(targets)) < len(targets):
        raise FslvizError("--out, --manifest, --save, --map and --copy each need a name of their own.")
    if examples and _is_classifier(existing(examples, "folder of examples")):
        return _write_labels(_by_classifier(context, examples, pictures), out)
    changes: dict[str, Any] = {} if lam is None else {"lam": lam}
    done = classified(
        examples,
        pictures,
        method,
        backbone,
        layout,
        model,
        columns,
        names=names,
        space=space,
        pooling=pooling,
        **changes,
    )
    done = done.answer(answers, new_classes) if answers else done
    _tell_about(done, method)
    if truth:
        tell(of_score(done.score(truth)))
    if answers and done.lapsed and answers.expanduser().resolve() in targets:
        tell(f"The lapsed answers are kept in {keep_lapsed(list(done.lapsed), answers.expanduser())}.")
    if copy:  # first, because the others may go into its folder
        done.copy_to(copy)
    if manifest:
        outputs.write_table(done.manifest(), manifest, outputs.MANIFEST)
    if save:
        done.save(save)
    if sides_map:
        fslviz.sides_map(done).save(sides_map)
    elif done.shifted:
        tell("--map FILE.png draws both sides.")
    tell(*(f"Wrote {path}." for path in (manifest, copy, save, sides_map) if path))
    return _write_labels(done.table(), out)


def _is_classifier(path: Path) -> bool:
    """By its content, since it may have any name: a safetensors file starts with a length and a JSON header."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(9)[4:] == b"\0\0\0\0{"


def _by_classifier(context: Context, file: str, pictures: str) -> "pd.DataFrame":
    from fslviz.analysis.classification.answers import Pictures, Said
    from fslviz.analysis.classification.audit import score_of
    from fslviz.analysis.classification.sentences import of_score
    from fslviz.data.files import Folder
    from fslviz.data.unlabelled import Originals

    given = context.params
    for option in context.command.params:
        source = context.get_parameter_source(str(option.name))
        if option.name not in _WITH_A_CLASSIFIER and source and source.name == "COMMANDLINE":
            raise FslvizError(f"A saved classifier does not learn or sort. Leave out {option.opts[0]}.")
    classifier = fslviz.load_classifier(file, given["backbone"], given["model"] or None)
    table = classifier.predict(pictures)
    tell_skipped(table.attrs["skipped"])
    tell(str(table.attrs["drift"]))
    if given["truth"]:
        digests = dict(zip(table["file"], table["digest"].str.partition("-")[0], strict=True))
        known = Pictures(digests, Originals(None, Folder(Path(pictures).expanduser())))
        tell(of_score(score_of(table, Said.of(given["truth"]).truth(known, classifier.classes))))
    return table


def _write_labels(table: "pd.DataFrame", out: Path | None) -> None:
    from fslviz import outputs

    if out is None:
        sys.stdout.buffer.writelines(outputs.spreadsheet_csv(table, marked=_prints_to_a_file()))
        return
    outputs.write_table(table, out, outputs.LABELS)
    tell(f"Wrote {len(table):,} labels to {out}.")


def _tell_about(done: "Classification", method: str) -> None:
    from fslviz.methods import entry_of

    workspace, entry = done.workspace, entry_of(done.result.method)
    report = workspace.dataset.report
    counts = ", ".join(
        f"{label} ({count})" for label, count in workspace.dataset.counts().sum(axis=1).items()
    )
    tell(f"Examples: {counts}. Labels come from {report.layout}.", *report.notes, *report.unused_parts())
    tell_skipped(done.skipped)
    notes = workspace.notes(workspace.method(method).needs_knowledge)
    tell(*(note for note in notes if note not in done.misread_names))  # `classify` has told those.
    if entry and entry.transductive:
        tell(
            f"{done.result.title} uses the pictures together, so each label depends on the others. "
            "--method protonet labels each alone."
        )
    else:
        tell("The column belongs uses the pictures together, and a picture that it sets aside has no label.")
    tell(done.summary())
    if done.estimated_error is None:
        tell(
            "The app's Classify page asks such questions. --truth TABLE scores against labels that you have."
        )


def _prints_to_a_file() -> bool:
    """A spreadsheet may open that. A program at the end of a pipe wants no byte order mark."""
    with suppress(OSError):
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    return False
