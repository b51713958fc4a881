"""Plain text as LaTeX that prints it."""

import re
import unicodedata

from underlearn.base.text import printable

_GREEK = {
    letter: unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA").lower()
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}
_SIGNS = {"±": "pm", "×": "times", "≤": "le", "≥": "ge", "≈": "approx", "≠": "ne", "→": "to", "∞": "infty"}
_SIGNS |= {"·": "cdot", "√": "surd", "‖": "|"}
_SIGNS |= {letter: name.capitalize() if letter.isupper() else name for letter, name in _GREEK.items()}
_RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "₀₁₂₃₄₅₆₇₈₉₋"
_REPLACEMENTS = str.maketrans(
    {sign: rf"\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # After the end of a row, a bracket or a star would be read as part of that command.
    | {"[": "{[}", "]": "{]}", "*": "{*}", "–": "--", "—": "---", "…": r"\dots{}", "\u0302": r"\^{}"}
    | {sign: f"${sign}$" for sign in "<>|"}
    | {"−": "$-$"}
    | {sign: rf"$\{name}$" for sign, name in _SIGNS.items()}
    | {sign: f"$^{{{plain}}}$" for sign, plain in zip(_RAISED, "0123456789-", strict=True)}
    | {sign: f"$_{{{plain}}}$" for sign, plain in zip(_LOWERED, "0123456789-", strict=True)}
)
_MINUS = re.compile(r"(?<![^\s(])-(?=\d)")


def latex_text(text: object) -> str:
    """No character of the text can act as a command. Greek letters and signs need no package."""
    return _MINUS.sub("−", printable(text)).translate(_REPLACEMENTS)
