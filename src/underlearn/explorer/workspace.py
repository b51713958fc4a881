"""The files that the pages may open. A request can choose among them, and can never name a path."""

import re
import secrets
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path, PureWindowsPath

from underlearn.base.errors import InputError
from underlearn.examples import list_examples
from underlearn.explorer.scratch import Scratch
from underlearn.store.layout import MANIFEST

MAX_UPLOAD_BYTES = 200 * 10**6
UPLOAD_LIMIT = f"{MAX_UPLOAD_BYTES // 10**6} MB"
TOO_LARGE = (
    f"The file is larger than the limit of {UPLOAD_LIMIT}. Open it with: underlearn explore FILE, "
    "which uploads nothing."
)
RESULTS = Path("results")
_FOR_REPLAY_ONLY = "rounds"


@dataclass(frozen=True)
class Source:
    """A scenario, problem, table or result folder."""

    kind: str
    path: Path
    name: str
    """What a command calls it."""
    example: str = ""
    description: str = ""

    @property
    def stamp(self) -> object:
        """It changes when the file does."""
        return self.path, self.path.stat().st_mtime_ns


@cache
def _examples() -> dict[str, Source]:
    examples = {}
    for found in list_examples():
        if found.name != _FOR_REPLAY_ONLY:
            # A sentence that lists options is of no use on a page.
            about = " ".join(part for part in re.split(r"(?<=\.) ", found.description) if "--" not in part)
            examples[f"example/{found.name}"] = Source(
                found.kind, found.path, found.path.name, found.name, about
            )
    return examples


def _kind_of(path: Path) -> str:
    if (path / MANIFEST).is_file():
        return "result"
    if path.is_dir():
        cause = f"not a result folder: it has no {MANIFEST}"
        raise InputError(cause, "Give the folder that --out or save() wrote.", file=path)
    if not path.is_file():
        raise InputError("no such file or folder", "Check the name, or leave it out.", file=path)
    if path.suffix.lower() != ".toml":
        return "table"
    from underlearn.base.models import read_toml

    return "problem" if read_toml(path).keys() & {"discount", "payoffs"} else "scenario"


class Workspace:
    """Examples, the file that the command named, saved results, uploads, and downloads on their way."""

    def __init__(self, given: Path | None) -> None:
        self._home = Path.cwd()
        self.given = Source(_kind_of(given), given.absolute(), str(given)) if given else None
        self._uploads: dict[str, Source] = {}
        self._scratch = Scratch()
        self.downloads: dict[str, Path] = {}

    def close(self) -> None:
        self._scratch.close()

    def sources(self, kind: str) -> dict[str, Source]:
        """By the key that a page knows each by: the user's own, then the examples."""
        own = {key_of(source): source for source in self._on_disk()}
        return {key: one for key, one in (self._uploads | own | _examples()).items() if one.kind == kind}

    def _on_disk(self) -> Iterator[Source]:
        folders = sorted(manifest.parent for manifest in (self._home / RESULTS).glob(f"*/{MANIFEST}"))
        saved = [Source("result", folder, str(RESULTS / folder.name)) for folder in folders]
        for source in [self.given, *saved] if self.given else saved:
            yield source
            yield from inputs_of(source)

    async def upload(self, kind: str, batch: str, name: str, content: AsyncIterator[bytes]) -> str:
        """Keep a file, and return its key. A batch shares a folder, as a scenario and its data must."""
        name = PureWindowsPath(name).name
        plain_batch, plain_name = (re.sub(r"[^\w. -]|\.$", "_", part)[-60:] or "_" for part in (batch, name))
        path, size = Path(self._scratch.path, f"upload-{plain_batch}", plain_name), 0
        path.parent.mkdir(exist_ok=True)
        try:
            with path.open("wb") as file:
                async for piece in content:
                    if (size := size + len(piece)) > MAX_UPLOAD_BYTES:
                        raise InputError(TOO_LARGE)
                    file.write(piece)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        key = f"upload/{plain_batch}/{name}"
        if path.suffix != ".npz":
            self._uploads = {key: Source(kind, path, name)} | self._uploads
        return key

    def new_download(self, name: str) -> tuple[str, Path]:
        """A key, and where to write the file that it will fetch."""
        key = secrets.token_hex(8)
        path = self.downloads[key] = Path(self._scratch.path, f"download-{key}", name)
        path.parent.mkdir()
        return key, path

    def new_result(self, name: str) -> Path:
        """A folder that does not exist yet, so that saving never replaces anything."""
        names = (f"{name}-{number}" if number > 1 else name for number in count(1))
        return next(path for one in names if not (path := self._home / RESULTS / one).exists())


def key_of(source: Source) -> str:
    """The key of a file or folder on the user's disk."""
    return f"disk/{source.name}"


def inputs_of(result: Source) -> Iterator[Source]:
    """The scenario or problem in a result folder."""
    for kind in ("scenario", "problem"):
        if (path := result.path / f"{kind}.toml").is_file():
            yield Source(kind, path, str(Path(result.name, path.name)))
