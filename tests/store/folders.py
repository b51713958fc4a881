"""Small made-up results, and ways to compare folders."""

from underlearn.store.claim import claimed
from underlearn.store.destination import staged_result


def store(folder, files, force=False, inputs=()):
    with claimed(folder, inputs) as claim, staged_result(claim, {"kind": "none"}, force) as stage:
        for name, text in files.items():
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(text)


def everything_in(folder):
    """Every file's bytes and every folder, hidden or not."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def texts(folder):
    found = everything_in(folder).items()
    return {name: data.decode() for name, data in found if data and not name.endswith("manifest.json")}
