"""An event's title and venue, which both follow from its label."""

from collections.abc import Sequence
from typing import NamedTuple

from edge.events.labels.built_in import LABELS, VENUE_ODDS, look_of
from edge.events.titles import title_of
from edge.places.venues import Site, clear_site
from edge.records import Clock
from edge.util.text import tag_key
from edge.util.wording import joined
from edge.vision.vocabulary import words

FITTING_ODDS = 2  # a label is only ever "at" a category of venue that makes it this much likelier
_DESTINATIONS = ("historic", "arts", "outdoors")  # worth naming whatever was done there


class TitleInputs(NamedTuple):
    """What an event's title is made from, besides its label."""

    start_s: int
    end_s: int
    clock: Clock
    town: str | None
    inside: bool
    sites: list[Site]
    title: str | None = None  # a person's, or a visit's, which no label changes
    subject: str | None = None  # such as "air show", which is said in place of a built-in label
    classes: Sequence[str] = ()  # of a user's own classifier, the commonest first


def _what_happened(label: str | None, title_inputs: TitleInputs) -> str | None:
    """Return the words that a title starts with. A label that a person has taught always stands."""
    if label not in (None, *LABELS):
        return label
    if title_inputs.subject:
        return title_inputs.subject.capitalize()
    classes = title_inputs.classes
    # Labels follow from the vocabulary's words, so they say nothing of any other class. And "Robin" beats "Wildlife".
    if classes and (label in (None, "Wildlife") or tag_key(classes[0]) not in words()):
        listed = joined([name.replace("_", " ") for name in classes])
        return listed[0].upper() + listed[1:]
    return label


def naming_of(label: str | None, title_inputs: TitleInputs) -> tuple[str, str | None]:
    sites, odds = [Site(*site) for site in title_inputs.sites], VENUE_ODDS.get(look_of(label), {})
    site = clear_site(sites, [category for category, factor in odds.items() if factor >= FITTING_ODDS])
    site = site or clear_site(sites, _DESTINATIONS, only_inside=True)
    venue = site and site.name
    return title_inputs.title or title_of(_what_happened(label, title_inputs), *title_inputs[:5], venue), venue
