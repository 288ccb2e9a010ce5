"""Users' text, made safe to show and fit to compare."""

import unicodedata


def clean_text(text: str) -> str:
    """One line of composed Unicode without control characters, so that it is safe in a terminal."""
    kept = (
        text
        if text.isprintable()
        else "".join(" " if unicodedata.category(letter) in ("Cc", "Cs") else letter for letter in text)
    )
    return " ".join(unicodedata.normalize("NFC", kept).split())


def tag_key(name: str) -> str:
    """Tags with the same key are one tag."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()
