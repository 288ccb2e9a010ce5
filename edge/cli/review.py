"""`edgetag review`: asking yes-or-no questions about tags and labels."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import Home, Json, engine_of, wants_json
from edge.cli.output import note, noting_side_effects, print_json, printable
from edge.util.wording import counted

if TYPE_CHECKING:
    from edge.engine import Engine
    from edge.training.review import Question

_PICTURE_COLUMNS = 56


def _draw(jpeg: bytes | None) -> None:
    """Draw a picture in the terminal, at two pixels to a character."""
    import io

    from PIL import Image
    from rich.console import Console
    from rich.text import Text

    if jpeg and sys.stdout.isatty():
        picture = Image.open(io.BytesIO(jpeg)).convert("RGB")
        picture.thumbnail((_PICTURE_COLUMNS, 40))
        for y in range(0, picture.height - 1, 2):
            styles = (
                f"rgb{picture.getpixel((x, y))} on rgb{picture.getpixel((x, y + 1))}".replace(", ", ",")
                for x in range(picture.width)
            )
            Console().print(
                Text.assemble(*(("\N{UPPER HALF BLOCK}", style) for style in styles)), crop=True, no_wrap=True
            )


def _key(keys: str) -> str:
    """Read one of these keys at a terminal, or else the first letter of a line. The end of the input quits."""
    while True:
        typed = typer.getchar() if sys.stdin.isatty() else (sys.stdin.readline() or "q").strip()[:1]
        if typed and typed.lower() in keys:
            return typed.lower()


def _worded(engine: "Engine", question: "Question") -> str:
    if question.kind == "tag":
        return f"{engine.photo(question.photo).path}: does it show {question.name}?"
    event = engine.event(question.photo)
    return f"{event.start:%Y-%m-%d %H:%M}, {counted(len(event.photos), 'photo')}: was this {question.name}?"


def _offer(engine: "Engine", question: "Question", labels: Sequence[str]) -> bool:
    """Ask which of these labels the event has instead. Returns whether to go on."""
    if not sys.stdin.isatty():  # a pipe has one line for each question
        note(
            printable(f"Likeliest now: {', '.join(labels)}. `edgetag event label {question.photo[:8]} LABEL` sets one.")
        )
        return True
    choices = dict(zip("123456789", labels, strict=False))
    print(
        printable(f"Then was it {' '.join(f'[{key}] {label}' for key, label in choices.items())} [s]kip?"), flush=True
    )
    key = _key("".join(choices) + "nsq")
    if key in choices:
        engine.answer(question._replace(name=choices[key]), True)
    return key != "q"


def _ask(engine: "Engine", limit: int) -> "list[Question]":
    """Ask the questions, and return those that were answered."""
    answered = []
    for question in engine.questions(limit):
        _draw(engine.thumbnail(question.photo))
        print(printable(f"{_worded(engine, question)} [y]es [n]o [s]kip [q]uit"), flush=True)
        if (key := _key("ynsq")) == "q":
            break
        if key == "s":
            continue
        with noting_side_effects(engine):
            outcome = engine.answer(question, key == "y")
            if not outcome.is_recorded:
                note("Someone has settled that meanwhile, so nothing was changed.")
                continue
            answered.append(question)
            if outcome.next_labels and not _offer(engine, question, outcome.next_labels):
                break
    return answered


def review(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="How many questions.")] = 10,
    json: Json = False,
    home: Home = None,
) -> None:
    """Answer the few questions that would teach the most, with one key each."""
    engine = engine_of(context)
    if wants_json(context):
        print_json(question._asdict() for question in engine.questions(limit))
    elif not engine.questions(1):
        note("Nothing to ask.")
    elif answered := _ask(engine, limit):
        with noting_side_effects(engine):
            if any(question.kind == "tag" for question in answered):
                engine.train(only_tags=True)
            note(f"Learned from {counted(len(answered), 'answer')}.")
