"""The errors that a user can cause, and can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class UnderlearnError(Exception):
    """Base of every error that underlearn raises on purpose.

    Examples
    --------
    >>> import underlearn as ul
    >>> issubclass(ul.InputError, ul.UnderlearnError)
    True
    """


class InputError(UnderlearnError, ValueError):
    """Input that cannot be used. It reads `file: place: cause. Remedy.`, and has each part as an attribute.

    Parameters
    ----------
    cause : str
        What is wrong.
    remedy : str, default=""
        What to do about it, as a sentence.
    place : str, default=""
        The key, argument, row or column that is wrong.
    file : str or Path, default=""
        The file that holds it.

    Examples
    --------
    >>> import underlearn as ul
    >>> try:
    ...     ul.Market(noise_sd=-1)
    ... except ul.InputError as error:
    ...     print(error.place)
    noise_sd
    """

    def __init__(self, cause: str, remedy: str = "", place: str = "", file: object = "") -> None:
        super().__init__(cause, remedy, place, str(file or ""))
        self.cause, self.remedy, self.place, self.file = self.args

    def __str__(self) -> str:
        message = ": ".join(part for part in (self.file, self.place, self.cause.rstrip(".")) if part)
        return f"{message}. {self.remedy}".rstrip()


def suggest(name: object, known: Iterable[object]) -> str:
    """A remedy for an unknown name: the nearest known one, or else the choices."""
    choices = {str(choice).casefold(): str(choice) for choice in known}
    nearest = get_close_matches(str(name).casefold(), choices, n=1)
    if nearest:
        return f"Did you mean '{choices[nearest[0]]}'?"
    listed = list(choices.values())
    return f"Choose from: {', '.join(listed[:20])}{', ...' if len(listed) > 20 else ''}."
