"""What kind of file a table is, going by its content, since names mislead."""

import re
import zipfile
from typing import IO, Literal

from underlearn.base.errors import InputError

Format = Literal[
    "gzip",
    "bzip2",
    "xz",
    "zstd",
    "zip",
    "xlsx",
    "xls",
    "ods",
    "parquet",
    "arrow",
    "arrow stream",
    "stata",
    "text",
]

_SIGNATURES: dict[bytes, Format] = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9](1AY&SY|\x17rE8P)": "bzip2",
    rb"\xfd7zXZ\0": "xz",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"PK(\x03\x04|\x05\x06)": "zip",
    rb"\xd0\xcf\x11\xe0": "xls",
    rb"PAR1[\0-\x1f]": "parquet",
    rb"ARROW1\0\0": "arrow",
    rb"\xff\xff\xff\xff..\0\0": "arrow stream",
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": "stata",
}
_EXPORT = "Export the table as CSV or Excel (.xlsx)."
_UNREAD_SIGNATURES = {
    rb"\$FL[23]@": ("an SPSS file", "Save it from SPSS as Stata (.dta), which keeps the labels, or as CSV."),
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": (
        "a SAS file",
        "Export it from SAS as CSV or Stata (.dta).",
    ),
    rb"RD[ABX][23]\n|[BX]\n\0\0\0[\x02\x03]": ("an R data file", "Save it from R with write.csv."),
    rb"%PDF-": ("a PDF document", "Export the table as CSV from the program that made it."),
    rb"\s*(\xef\xbb\xbf)?\s*(?i:<(\?xml|!doctype|html|table|meta|head)\b)": (
        "a web page or XML document",
        "Open it in a spreadsheet, and save it as CSV or Excel (.xlsx).",
    ),
    rb"SQLite format 3\0|.{8}DUCK.\0|\0\x01\0\0Standard (Jet|ACE)": ("a database", _EXPORT),
    rb"\x89HDF|MATLAB \d\.\d MAT|\x93NUMPY": ("an HDF5, MATLAB or NumPy file", _EXPORT),
    rb"\x80[\x02-\x05]": ("a Python pickle", "Save the data frame with to_parquet or to_csv."),
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]": ("a 7z, RAR or tar archive", "Unpack it, and give the table."),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": ("a picture", "Give the table itself, as CSV or Excel (.xlsx)."),
    rb"\{\\rtf": ("a Rich Text document", "Save it as plain text."),
}
_UNREAD_MEMBERS = {
    "xl/workbook.bin": ("a binary Excel workbook (.xlsb)", "Save it as .xlsx or CSV."),
    "Index/Document.iwa": ("an Apple Numbers or Pages document", _EXPORT),
    "word/document.xml": ("a Word document", "Copy the table into a spreadsheet, and save that."),
}


def format_of(stream: IO[bytes]) -> Format:
    """The format of a seekable stream. One that is known but not read is refused by name."""
    head = stream.read(512)
    stream.seek(0)
    for signature, (what, remedy) in _UNREAD_SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            raise _unread(what, remedy)
    for signature, found in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return _zipped_format(stream) if found == "zip" else found
    return "text"


def _zipped_format(stream: IO[bytes]) -> Format:
    with zipfile.ZipFile(stream) as archive:
        members = set(archive.namelist())
    stream.seek(0)
    for member in members & _UNREAD_MEMBERS.keys():
        raise _unread(*_UNREAD_MEMBERS[member])
    if "[Content_Types].xml" in members:
        return "xlsx"
    return "ods" if {"mimetype", "content.xml"} <= members else "zip"


def _unread(what: str, remedy: str) -> InputError:
    return InputError(f"this is {what}, which underlearn does not read", remedy)
