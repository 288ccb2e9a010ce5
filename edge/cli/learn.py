"""The commands that fit, choose and score the methods behind events."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import Home, Json, engine_of, wants_json
from edge.cli.output import note, print_json, print_table, printable, progress_bar, report
from edge.util.wording import counted

if TYPE_CHECKING:
    from edge.events.scoring import LabelScore


def _print_confusion(score: "LabelScore") -> None:
    given = sorted(
        {*score.confusion, *(label for row in score.confusion.values() for label in row)},
        key=lambda label: (label not in score.confusion, label),
    )
    print(f"\nConfusion, {score.classifier}: a row for each true label, a column for each label given")
    rows = ((label, *(row.get(each, ".") for each in given)) for label, row in score.confusion.items())
    print_table(("", *given), rows)


def _print_classifiers(scores: Sequence["LabelScore"]) -> None:
    rows = (
        (name, events, *(f"{each:.3f}" for each in figures)) for name, events, *figures in (row[:-1] for row in scores)
    )
    print_table(("Classifier", "Events", "Accuracy", "Precision", "Recall", "F1"), rows)


def train(context: typer.Context, json: Json = False, home: Home = None) -> None:
    """Learn your own tags from their examples, and choose the best classifier for your event labels."""
    engine = engine_of(context)
    with engine.side_effects() as effects:
        result = engine.train()
    learned = [(each, sum(1 for _ in engine.photos(each.tag))) for each in result.tags if not each.problem]
    if wants_json(context):
        print_json(
            {"type": "tag", "name": each.tag, "examples": each.examples, "photos": count} for each, count in learned
        )
        print_json(
            {"type": "classifier", **score._asdict(), "kept": score.classifier == result.kept}
            for score in result.scores
        )
    else:
        print_table(("Tag", "Examples", "Photos now"), ((each.tag, each.examples, count) for each, count in learned))
        print(end="\n" if learned and result.scores else "")
        _print_classifiers(result.scores)
        for score in (score for score in result.scores if score.classifier == result.kept):
            _print_confusion(score)
    for each in (each for each in result.tags if each.problem):
        note(printable(f'Did not learn "{each.tag}": {each.problem}.'))
    if not result.tags:
        note("No tag of your own to learn: put one on a few photos with `edgetag tag add`.")
    if result.topics:
        note(f"Found {counted(result.topics, 'topic')} in your tags; `edgetag tag topics` shows them.")
    note(f"Kept: {result.kept}." if result.kept else printable(f"No event classifier was chosen: {result.lacking}."))
    if str(effects):
        note(str(effects))
    raise typer.Exit(0 if learned or result.topics or result.kept else 1)


def evaluate(
    context: typer.Context,
    sources: Annotated[
        list[Path], typer.Argument(metavar="TRUTH...", help="Folders of albums, or CSV files.", exists=True)
    ],
    json: Json = False,
    home: Home = None,
) -> None:
    """Score each clusterer and classifier against your own albums."""
    with progress_bar("Tagging") as show:
        result = engine_of(context).evaluate(*sources, on_progress=show)
    for problem in result.problems:
        report(problem)
    if wants_json(context):
        print_json({"type": "clusterer", **score._asdict()} for score in result.clusterers)
        print_json({"type": "classifier", **score._asdict()} for score in result.classifiers)
    else:
        rows = ((name, events, *(f"{each:.3f}" for each in figures)) for name, events, *figures in result.clusterers)
        print_table(("Clusterer", "Events", "Purity", "ARI", "AMI"), rows)
        print(end="\n" if result.clusterers and result.classifiers else "")
        _print_classifiers(result.classifiers)
        for score in result.classifiers:
            _print_confusion(score)
    note(f"{counted(result.photos, 'photo')} in {counted(result.events, 'event')} of yours.")
    if result.repeated:
        note(f"{counted(result.repeated, 'file')} held a photo that was listed before, and did not count again.")
    if result.undated:
        note(f"{counted(result.undated, 'photo')} had no time of day, and could not be clustered.")
    if not result.classifiers:
        note("No classifier was scored: that needs the photos, and labels in their folders' names or a `label` column.")
    else:
        note(f"{counted(result.labelled, 'event')} had a label and photos at hand.")
    if result.classifiers and result.lacking:
        note(f"To score the classifiers that learn, {result.lacking}.")
    raise typer.Exit(1 if result.problems else 0)


def recluster(
    context: typer.Context,
    method: Annotated[str, typer.Argument(metavar="METHOD", help="streaming, agglomerative or louvain.")],
    exif: Annotated[str, typer.Option(metavar="NAMES", help="For agglomerative: any of iso,flash,focal,shutter.")] = "",
    home: Home = None,
) -> None:
    """Group all photos by another method, from now on. Your edits stay."""
    engine = engine_of(context)
    engine.recluster(method.lower(), exif=exif.lower().replace(",", " ").split())
    state = engine.status()
    note(f"Grouped {counted(state.photos - state.undated, 'photo')} into {counted(state.events, 'event')}.")
