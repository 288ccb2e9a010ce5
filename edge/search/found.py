"""The answer to a search, and what is said of it."""

from dataclasses import dataclass, field

from edge.records import Event, Photo
from edge.util.wording import counted, joined
from edge.vision.siglip.pack import ENABLE_COMMAND

LARGE_MODEL_OFFER = (
    f"To find photos by any description, in your own language, run `{ENABLE_COMMAND}` (a 1.5 GB download)."
)


def _quoted(words: list[str]) -> str:
    return joined([f'"{word}"' for word in words])


@dataclass
class Found:
    total: int  # photos, or events if those were asked for
    photos: list[Photo]
    events: list[Event]
    facets: dict[str, list[tuple[str, int]]]  # values, each with how many of the photos have it
    unknown: dict[str, list[str]]  # each word that matches nothing, with near ones
    # How the text was read: each part's kind, such as "date", "place", "description" or "not", and the part itself.
    understood: list[tuple[str, str]] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # words that the photos without a second look were not tested for
    cut_to: str | None = None  # as much of a text that was too long as was read
    nearest: list[Photo] = field(default_factory=list)  # a few that just miss a description, if none matches it
    has_large_model: bool = False
    waiting: int = 0  # photos that the large model has yet to look at
    trouble: str | None = None  # why the large model could not be used, though it is on

    @property
    def would_gain_by_large_model(self) -> bool:
        """Whether the large model is off, and a text found nothing or was only partly understood."""
        has_words = any(kind == "word" for kind, _ in self.understood)
        return not self.has_large_model and bool(self.left_out or (has_words and not self.total))

    def notes(self) -> list[str]:
        """Say in sentences what was not searched for, or not among all photos."""
        notes = [f"The large model could not be used: {self.trouble}."] if self.trouble else []
        if self.cut_to is not None:
            notes.append(f'That is too long, so it was cut after "{" ".join(self.cut_to.split()[-4:])[-40:]}".')
        where = (
            " for the photos that the large model has not seen yet" if self.has_large_model and not self.trouble else ""
        )
        if self.left_out:
            notes.append(f"Left out{where}: {_quoted(self.left_out)}.")
        if self.waiting and any(kind == "description" for kind, _ in self.understood):
            notes.append(f"{counted(self.waiting, 'photo')} cannot be found by description yet.")
        return notes
