"""Custom tags and labels that the large model finds from their names, and better once there are examples.

A rule is linear in a photo's large embedding and its level. The name gives one. Examples give a second, by `few_shot`,
in which they count for more as they grow in number. The higher score counts, so a wrong example costs no right photo.
"""

from base64 import b64decode, b64encode
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from edge.catalog import edits, large_model, learned
from edge.catalog.database import Database
from edge.catalog.feature import EditKind
from edge.catalog.large_model import LargeEmbeddings
from edge.errors import UsageError
from edge.records import Edit
from edge.settings import LARGE_MODEL
from edge.tags import custom_store
from edge.tags.few_shot import LOG_ODDS_PER_SCORE, SUGGESTED, Pool, Rows, Rule
from edge.util.checked import Name
from edge.util.text import MAX_TAG_CHARS, checked_text, tag_key
from edge.util.vectors import Floats
from edge.vision.siglip.margins import EVEN_MARGIN, TEMPERATURE
from edge.vision.siglip.pack import ENABLE_COMMAND
from edge.vision.siglip.towers import towers_in

Kind = Literal["tag", "label"]

KINDS: tuple[Kind, ...] = ("tag", "label")
MAX_NAMES = 100  # of each kind
POOL_PHOTOS = 5000
MIN_EXAMPLES, NAME_WORTH_EXAMPLES = 2, 3
_LEVEL_SCALE = 0.01  # brings a level to the size of an embedding's other values


class Named(NamedTuple):
    """A tag or a label, with the photos that people have said have it, or lack it."""

    name: str
    given: Collection[int] = ()
    denied: Collection[int] = ()


def _prefix(kind: Kind) -> str:
    """Return how the rules' names start in the table `learned`. No device is sent them: it has no large model."""
    return f"named-{kind} "


def _points(seen: LargeEmbeddings) -> Floats:
    return np.column_stack([seen.vectors, seen.levels * _LEVEL_SCALE])


def _name_rule(text: Floats) -> Rule:
    """Return the rule that gives a photo the score that its margin for a text is worth."""
    weights = (np.append(text * TEMPERATURE, [-1 / _LEVEL_SCALE]) / LOG_ODDS_PER_SCORE).astype(np.float32)
    return Rule(weights, SUGGESTED - EVEN_MARGIN / LOG_ODDS_PER_SCORE)


def _with_examples(by_name: Rule, pool: Pool, given: Rows, denied: Rows) -> list[Rule]:
    rules = [by_name]
    if len(given) >= MIN_EXAMPLES:
        fitted, share = pool.learn(given, denied), len(given) / (len(given) + NAME_WORTH_EXAMPLES)
        weights, bias = (
            (1 - share) * by_name.weights + share * fitted.weights,
            (1 - share) * by_name.bias + share * fitted.bias,
        )
        rules.append(Rule(weights, bias))
    return [pool.excluding_denied(rule, given, denied) if len(denied) else rule for rule in rules]


def taught_names(db: Database, kind: Kind) -> dict[str, str]:
    """Return the names that people have taught and not taken back, by folded name."""
    found = edits.select(db, "kind = ? AND NOT undone ORDER BY counter, author", f"teach_{kind}")
    latest = {each.edit.anchor: each.edit.value for each in found}
    return {key: name for key, name in latest.items() if name}


def teach(db: Database, kind: Kind, name: str, *, is_taught: bool) -> None:
    """Record that a name is to be found from now on, or no longer. `fit` then makes its rule."""
    name, known = checked_text(name, kind, MAX_TAG_CHARS), taught_names(db, kind)
    if is_taught and not large_model.is_on(db):
        raise UsageError(f"only the large model can find a {kind} by its name; `{ENABLE_COMMAND}` turns it on")
    if is_taught and kind == "label" and tag_key(name) in ("none", "other"):
        raise UsageError(f"{name!r} says that an event has no label, and cannot be taught")
    if not is_taught and tag_key(name) not in known:
        raise UsageError(f"no {kind} {name!r} has been taught by its name")
    if is_taught and len(known.keys() | {tag_key(name)}) > MAX_NAMES:
        raise UsageError(f"at most {MAX_NAMES} {kind}s can be taught by name")
    if known.get(tag_key(name)) != (value := name if is_taught else None):
        edits.record(db, [Edit(f"teach_{kind}", tag_key(name), value=value)])


def edit_kind(kind: Kind) -> EditKind:
    """Declare the edit that teaches a tag's or a label's name."""

    def switch_rule(db: Database, edit: Edit) -> None:
        if rule := learned.get(db, _prefix(kind) + edit.anchor):
            learned.put(db, _prefix(kind) + edit.anchor, rule | {"is_on": edit.anchor in taught_names(db, kind)})

    def describe(action: Sequence[Edit]) -> str:
        verb = "teaching" if action[0].value else "forgetting"
        return f'{verb} the {kind} "{action[0].value or action[0].anchor}"'

    return EditKind(
        f"teach_{kind}",
        describe,
        target="name",
        value_type=Name | None,
        audience="sender",
        effect=switch_rule,
    )


def fit(db: Database, kind: Kind, with_photos: Mapping[str, Named]) -> dict[str, object]:
    """Fit the rules of one kind, and return what is to be stored in `learned`, by name.

    `with_photos` is by folded name. One that was not taught gets a rule only if its name describes its examples:
    "sandcastle" may, and "Rex" does not.
    """
    if not large_model.is_on(db):
        return {}
    taught, stored = taught_names(db, kind), learned.starting_with(db, _prefix(kind))
    forgotten = {key for key, rule in stored.items() if not rule["is_on"]} - taught.keys()
    fitted: dict[str, object] = {_prefix(kind) + key: None for key in stored.keys() - forgotten}
    wanted = {key: Named(name) for key, name in taught.items()} | dict(with_photos)
    examples = {photo for each in wanted.values() for photo in (*each.given, *each.denied)}
    seen = large_model.embeddings_of(
        db, examples.union(custom_store.embedded_photos(db, LARGE_MODEL)[:POOL_PHOTOS] if examples else ())
    )
    points, pool = _points(seen), None
    for key in wanted.keys() - forgotten:
        name, *photos = wanted[key]
        given, denied = (np.flatnonzero(np.isin(seen.photos, list(each))) for each in photos)
        rule = _name_rule(towers_in(db.settings.models).text.get().embed(name).vector)
        if key in taught or (len(given) and np.median(points[given] @ rule.weights + rule.bias) >= SUGGESTED):
            has_examples = 0 < len(given) + len(denied) < len(points)
            rules = _with_examples(rule, pool := pool or Pool(points), given, denied) if has_examples else [rule]
            packed = [
                (b64encode(each.weights.astype(np.float32).tobytes()).decode(), float(each.bias)) for each in rules
            ]
            fitted[_prefix(kind) + key] = {"name": name, "rules": packed, "is_on": True}
    return fitted


def _load_rules(db: Database) -> dict[Kind, dict[str, list[Rule]]]:
    return {
        kind: {
            each["name"]: [Rule(np.frombuffer(b64decode(weights), np.float32), bias) for weights, bias in each["rules"]]
            for each in learned.starting_with(db, _prefix(kind)).values()
            if each["is_on"]
        }
        for kind in KINDS
    }


def rules_of(db: Database, kind: Kind) -> dict[str, list[Rule]]:
    """Return the rules that are in force, by name."""
    return db.cached(_load_rules, learned.version(db))[kind]


def scores(rules: Mapping[str, Sequence[Rule]], seen: LargeEmbeddings) -> dict[str, Floats]:
    """Score some photos for each name, on the scale of `few_shot`."""
    points = _points(seen)
    return {
        name: np.max([np.einsum("pi,i->p", points, rule.weights) + rule.bias for rule in own], axis=0)
        for name, own in rules.items()
    }
