"""The errors that edgetag raises on purpose. Each message is written for the person who ran the command."""


class EdgetagError(Exception):
    """Something stopped the job; the message says what, and what to do about it."""


class UsageError(EdgetagError):
    """An argument or a setting is wrong."""


class UnreadableError(EdgetagError):
    """One file cannot be used. The others are not affected."""


class CutOffError(UnreadableError):
    def __init__(self) -> None:
        super().__init__("cut off: the file ends before its picture does")
