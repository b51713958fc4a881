"""A user's file as text."""

from pathlib import Path

from underlearn.files.errors import InputError


def read_text(path: str | Path, max_bytes: int) -> str:
    """The text of a file of at most `max_bytes`."""
    try:
        with open(path, "rb") as stream:
            content = stream.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise InputError(
                f"larger than the limit of {max_bytes // 2**20} MB", "Use a smaller file.", file=path
            )
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})", "Check the path.", file=path) from None
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text", "Save it as UTF-8.", file=path) from None
