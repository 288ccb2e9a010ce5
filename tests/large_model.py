"""A tiny model of the large one's shape, whose text tower is a bag of words; and photos that it has already seen."""

import hashlib
import io
from functools import cache

import numpy as np
from msgspec.structs import replace
from safetensors.numpy import save_file
from sentencepiece import SentencePieceTrainer

from edge.catalog import analyses, jobs
from edge.second_look import store
from edge.second_look.judgers import JUDGERS_FILE, shipped_judgers
from edge.settings import LARGE_MODEL
from edge.util.vectors import unit
from edge.vision.manifest import SHIPPED, read_manifest
from edge.vision.siglip.layout import PATCHES, TEXT_TOKENS, WIDTH
from edge.vision.siglip.margins import TEMPERATURE, levels_of
from edge.vision.siglip.towers import towers_in
from edge.vision.tagger import embedding_of
from tests.support import catalog_of

WORDS = "dog hund kite red kids beach snow slide cat ramen giraffe sandcastle pottery class ball mensch a the on with"
HIDDEN = 8


def _layers():
    random, weights = np.random.default_rng(0), {}

    def linear(name, matrix):
        weights.update({f"{name}.weight": matrix, f"{name}.bias": np.zeros(len(matrix))})

    def perceptron(name):
        linear(f"{name}.fc1", random.normal(0, 0.01, (HIDDEN, WIDTH)))
        linear(f"{name}.fc2", random.normal(0, 0.01, (WIDTH, HIDDEN)))

    same, nothing = np.eye(WIDTH), np.zeros((WIDTH, WIDTH))
    for tower, tokens in (("text_model", TEXT_TOKENS), ("vision_model", PATCHES)):
        layer = f"{tower}.encoder.layers.0"
        weights[f"{tower}.embeddings.position_embedding.weight"] = np.zeros((tokens, WIDTH))
        # With no query or key, each token gets the mean of all.
        for role, matrix in {"q": nothing, "k": nothing, "v": same, "out": same}.items():
            linear(f"{layer}.self_attn.{role}_proj", matrix)
        for norm in ("layer_norm1", "layer_norm2"):
            linear(f"{layer}.{norm}", np.ones(WIDTH))
        perceptron(f"{layer}.mlp")
    for norm in ("text_model.final_layer_norm", "vision_model.post_layernorm", "vision_model.head.layernorm"):
        linear(norm, np.ones(WIDTH))
    for name in ("text_model.head", "vision_model.head.attention.out_proj"):
        linear(name, same)
    perceptron("vision_model.head.mlp")
    linear("vision_model.embeddings.patch_embedding", random.normal(0, 0.05, (WIDTH, 3, 16, 16)))
    weights["vision_model.head.probe"] = np.zeros((1, 1, WIDTH))
    weights["vision_model.head.attention.in_proj_weight"] = np.vstack([nothing, nothing, same])
    weights["vision_model.head.attention.in_proj_bias"] = np.zeros(3 * WIDTH)
    return weights


def write_tiny_weights(folder):
    """Write what the model hub would serve, and return a manifest that names it."""
    tokenizer = io.BytesIO()
    special = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    tokens = len(WORDS.split()) + 3
    SentencePieceTrainer.train(
        sentence_iterator=iter([WORDS] * 3),
        model_writer=tokenizer,
        model_type="word",
        vocab_size=tokens,
        minloglevel=3,
        character_coverage=1,
        **special,
    )
    (folder / "tokenizer.model").write_bytes(tokenizer.getvalue())
    # At right angles to each other, and to what all of the vocabulary's vectors share.
    shared = [np.ones(WIDTH), _word_vectors()[1].mean(axis=0)]
    table = np.linalg.qr(np.vstack([*shared, np.random.default_rng(1).normal(size=(tokens, WIDTH))]).T)[0].T[2:]
    table[:2] = 0  # the padding and the end
    weights = _layers() | {"text_model.embeddings.token_embedding.weight": table}
    save_file(
        {name: np.ascontiguousarray(each, np.float32) for name, each in weights.items()}, folder / "model.safetensors"
    )
    manifest = read_manifest(SHIPPED / LARGE_MODEL)
    source = {
        part: each | {"sha256": hashlib.sha256((folder / each["file"]).read_bytes()).hexdigest()}
        for part, each in manifest.source.items()
    }
    return replace(manifest, source=source)


def text_vector(engine, text):
    return towers_in(engine.settings.models).text.get().embed(text).vector


@cache
def _word_vectors():
    with np.load(JUDGERS_FILE) as stored:
        return stored["names"].tolist(), stored["texts"] * stored["text_scales"][:, None]


def picture_of(engine, text, *, also=None, margin=0):
    """A picture of a text, with a level like a real photo's. It has this margin for the text `also`."""
    vector = unit(text_vector(engine, text) + 0.12 * unit(_word_vectors()[1].mean(axis=0)))
    for other in [text_vector(engine, also)] * 4 if also else ():
        wanted = (levels_of(shipped_judgers().similarities(vector)) + margin) / TEMPERATURE
        vector = unit(vector + other * (wanted - vector @ other))
    return vector


def word_vector(word):
    """A picture of which the shipped judgers are sure that it shows this word."""
    names, texts = _word_vectors()
    own = texts[names.index(word)] - texts.mean(axis=0)
    return own / np.linalg.norm(own)


def look_at(engine, shown, crops=()):
    """Give photos their second look without pixels. `shown` has a text or a vector for each one's id."""

    def embedding(what):
        return embedding_of(LARGE_MODEL, picture_of(engine, what) if isinstance(what, str) else what)

    with catalog_of(engine) as db:
        jobs.run_all(db)
        with db.writing():
            for photo in (each for each in store.most_urgent(db, 10_000, []) if each.ids[0] in shown):
                store.dequeue(db, photo.key)
                analyses.set_version(db, photo.key, store.ANALYZER, photo.seen + store.FROM_ORIGINAL)
                store.set_embeddings(db, photo.key, embedding(shown[photo.ids[0]]), list(map(embedding, crops)))
                db.mark_pending([photo.key])
        jobs.run_all(db)
