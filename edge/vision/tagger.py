"""From the network's outputs to tags. A stored embedding is enough, and the branch's log odds add to it."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.errors import EdgetagError
from edge.records import Embedding, Prediction
from edge.util.text import clean_text, tag_key
from edge.util.vectors import QuantizedRows, sigmoid
from edge.vision.graph import quantize_rows
from edge.vision.manifest import SHIPPED
from edge.vision.packs import BRANCH_FILE, CLASSIFIER, LABELS, Pack
from edge.vision.vocabulary import VOCABULARY, small_model_words

Floats = NDArray[np.float32]

IMAGENET_CLASSES = 1000
# Too weak to show, but still evidence of what kind of event this is.
MIN_CONCEPT_SCORE = 0.15
ROLL_UP_FLOOR = 1e-3
BRANCH_SHARE = 0.75  # of the log odds of a word that the branch scores too
NOT_A_TAG = {"", "background", "__background__", "unknown", "other", "none"}


def embedding_of(model: str, vector: Floats) -> Embedding:
    """Quantize a model's output vector for storing. `vector_of` is the way back."""
    values, [scale] = quantize_rows(vector[None])
    return Embedding(model, float(scale), values.tobytes())


def vector_of(embedding: Embedding) -> Floats:
    return np.frombuffer(embedding.values, np.int8).astype(np.float32) * np.float32(embedding.scale)


def merged_concepts(concepts: Iterable[Prediction]) -> list[Prediction]:
    """List each word once, likeliest first. It has its best score, and is shown if any of its entries is."""
    found: dict[str, Prediction] = {}
    for concept in concepts:
        key = tag_key(concept.name)
        earlier = found.get(key, concept)
        found[key] = Prediction(concept.name, max(concept.score, earlier.score), concept.shown or earlier.shown)
    return sorted(found.values(), key=lambda concept: (-concept.score, concept.name))


def times(vectors: Floats, matrix: Floats) -> Floats:
    """Multiply one vector, or several, by a matrix."""
    # For one photo `@` would wake BLAS's threads, which then spin on the cores that other photos need.
    return np.asarray(np.einsum("i,ij->j", vectors, matrix) if vectors.ndim == 1 else vectors @ matrix)


def softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=-1, keepdims=True), np.float32)


class RollUp:
    """Turns ImageNet's class probabilities into each word's share, its descendants' classes included."""

    def __init__(self, names: list[str]) -> None:
        column_of = {name: column for column, name in enumerate(names)}
        pairs = {
            (number, column_of[name])
            for word in small_model_words().values()
            for name in column_of.keys() & {word.name, *word.ancestors}
            for number in word.imagenet_classes
        }
        self._classes, self._columns = np.array(sorted(pairs)).T
        self._width = len(names)

    def shares(self, probabilities: Floats) -> Floats:
        if probabilities.ndim > 1:
            return np.array([self.shares(each) for each in probabilities])
        return np.bincount(self._columns, probabilities[self._classes], self._width).astype(np.float32)


class ImageNetClassifier:
    """The default network's last layer."""

    def __init__(self, pack: Pack) -> None:
        with np.load(pack.file(CLASSIFIER)) as stored:
            self._weights, self._bias = QuantizedRows(stored["values"], stored["scales"]), stored["bias"]

    def probabilities(self, vectors: Floats) -> Floats:
        return softmax(self._weights.times(vectors) + self._bias)


def roll_up_evidence(shares: Floats) -> Floats:
    """Log odds, lifted so that a word with no ImageNet class, or no share, gets 0."""
    clipped = np.clip(shares, ROLL_UP_FLOOR, 1 - ROLL_UP_FLOOR)
    return np.asarray(np.log(clipped / (1 - clipped)) - np.log(ROLL_UP_FLOOR / (1 - ROLL_UP_FLOOR)), np.float32)


def with_branch(head: Floats, branch: Floats, columns: list[int]) -> Floats:
    """Mix the branch's log odds into the head's, in which `columns` are the branch's words."""
    mixed = head.copy()
    mixed[..., columns] += BRANCH_SHARE * (branch - head[..., columns])
    return mixed


class Head:
    """One hidden layer on the embedding, plus the rolled-up ImageNet classes as further evidence."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.names = [str(name) for name in arrays["names"]]
        # In eight bits a layer is quick to read from memory, which is most of what it costs.
        self._hidden, self._output = (
            QuantizedRows(*quantize_rows(arrays[name].T.astype(np.float32, order="C"))) for name in ("hidden", "output")
        )
        self._hidden_bias, self._output_bias, self._roll_up_gain = (
            arrays[name].astype(np.float32) for name in ("hidden_bias", "output_bias", "roll_up_gain")
        )
        self._roll_up = RollUp(self.names)

    def log_odds(self, vectors: Floats, classifier: ImageNetClassifier) -> Floats:
        hidden = np.maximum(self._hidden.times(vectors) + self._hidden_bias, 0)
        evidence = roll_up_evidence(self._roll_up.shares(classifier.probabilities(vectors)))
        return np.asarray(self._output.times(hidden) + evidence * self._roll_up_gain + self._output_bias)


@cache
def _head_in(file: Path) -> Head:
    """Load a head once for all the engines of a process."""
    with np.load(file) as arrays:
        return Head(arrays)


class _OwnClassifier:
    """A user's model, whose output is one score a label. ImageNet's labels are rolled up to plain words."""

    def __init__(self, pack: Pack) -> None:
        self._path = pack.file(LABELS)
        self._gives_logits = pack.manifest.output == "logits"
        try:
            lines = self._path.read_text(encoding="utf-8-sig").splitlines()
        except UnicodeDecodeError:
            raise EdgetagError(f"{self._path}: not UTF-8 text; save it as UTF-8") from None
        labels = [label for label in map(clean_text, lines) if label]
        self._outputs = len(labels)
        # Some ImageNet models put a background class before the thousand.
        imagenet = len(labels) - IMAGENET_CLASSES in (0, 1) and "tench" in labels[-IMAGENET_CLASSES].lower()
        self.names = list(small_model_words()) if imagenet else labels
        self._roll_up = RollUp(self.names) if imagenet else None

    def scores(self, vectors: Floats) -> Floats:
        if vectors.shape[-1] != self._outputs:
            raise EdgetagError(f"{self._path} has {self._outputs} names, but the model has {vectors.shape[-1]} outputs")
        if not self._gives_logits and not (vectors.min() >= 0 and vectors.max() <= 1.01):
            raise EdgetagError('the model\'s outputs are not between 0 and 1; set "output": "logits" in its manifest')
        shares = softmax(vectors) if self._gives_logits else vectors
        return shares if self._roll_up is None else self._roll_up.shares(shares[..., -IMAGENET_CLASSES:])


def tagger_version(pack: Pack) -> str:
    """Return a version that changes whenever the same vector could give other tags."""
    manifest = pack.manifest
    digest = hashlib.sha256(repr((manifest.id, manifest.output, manifest.threshold, manifest.thresholds)).encode())
    digest.update(VOCABULARY.read_bytes())
    rules = SHIPPED / manifest.id / "head.npz" if manifest.output == "embedding" else pack.file(LABELS)
    digest.update(rules.read_bytes())
    return digest.hexdigest()[:12]


class Tagger:
    def __init__(self, pack: Pack) -> None:
        manifest = pack.manifest
        self._scorer: Head | _OwnClassifier
        if manifest.output == "embedding":
            self._scorer, self._classifier = _head_in(SHIPPED / manifest.id / "head.npz"), ImageNetClassifier(pack)
            with np.load(BRANCH_FILE) as arrays:
                self._branch_columns = list(map(self._scorer.names.index, arrays["names"].tolist()))
            column = self._scorer.names.index
            self._rivals = {
                column(word.name): list(map(column, word.rivals))
                for word in small_model_words().values()
                if word.rivals
            }
        else:
            self._scorer = _OwnClassifier(pack)
        self.names = self._scorer.names
        self._thresholds = [manifest.thresholds.get(name, manifest.threshold) for name in self._scorer.names]
        self._floors = np.minimum(self._thresholds, MIN_CONCEPT_SCORE)

    def scores(self, vectors: Floats, branch: Floats | None = None) -> Floats:
        """Score one vector, or several, for each of `names`. `branch` is the branch's log odds, if it has been run."""
        if isinstance(self._scorer, _OwnClassifier):
            return self._scorer.scores(vectors)
        log_odds = self._scorer.log_odds(vectors, self._classifier)
        scores = sigmoid(log_odds if branch is None else with_branch(log_odds, branch, self._branch_columns))
        for column, rivals in self._rivals.items():
            scores[..., column] *= 1 - scores[..., rivals].max(axis=-1)
        return scores

    def concepts(self, embedding: Embedding, branch: Floats | None = None) -> list[Prediction]:
        """List what the photo may show, likeliest first. A shown word brings its parents with it."""
        return self.concepts_from(self.scores(vector_of(embedding), branch))

    def concepts_from(self, scores: Floats) -> list[Prediction]:
        found: list[Prediction] = []
        for index in np.flatnonzero(scores >= self._floors):
            name, score = self._scorer.names[index], min(float(scores[index]), 1.0)
            if tag_key(name) in NOT_A_TAG:
                continue
            shown = score >= self._thresholds[index]
            word = small_model_words().get(tag_key(name))
            names = (word.name, *word.ancestors) if word and shown else (name,)
            found += [Prediction(implied, round(score, 2), bool(shown)) for implied in names]
        return merged_concepts(found)
