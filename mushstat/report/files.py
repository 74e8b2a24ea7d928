"""Writing a document to a file, in the format that its suffix names, whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from mushstat.errors import MushstatError, show
from mushstat.report.document import Document

# The module that renders each format. Each has a library of its own to import.
_RENDERERS = {".html": "page", ".docx": "word.writer", ".xlsx": "workbook"}


def format_of(file: Path) -> str:
    """The usual suffix of the format that a file's name asks for."""
    suffix = file.suffix.lower()
    return ".html" if suffix in ("", ".htm") else suffix


def check_file(path: object, example: str) -> Path:
    """`path`, if a file can go there. `example` is a name to suggest."""
    if not isinstance(path, str | os.PathLike):
        raise MushstatError(f"path must be a file name, such as {example!r}; got {show(path)}.")
    file = Path(path).expanduser()
    if file.exists() and not file.is_file():
        raise MushstatError(f"{str(file)!r} is not a file. Give a name such as {example!r}.")
    if not file.parent.is_dir():
        raise MushstatError(f"There is no folder {str(file.parent)!r}. Create it first.")
    return file


def check_destination(path: object, formats: Sequence[str] = (".html", ".docx")) -> Path:
    """`path`, if a document can go there. It is asked first, so that a slip costs no waiting."""
    file = check_file(path, "report.html")
    if format_of(file) not in formats:
        names = " or ".join(repr(file.with_suffix(suffix).name) for suffix in formats)
        raise MushstatError(
            f"The suffix chooses the format, which cannot be that of {file.name!r}. "
            f"Write {names}; a browser or Word makes a PDF from that."
        )
    return file


def write(document: Document, file: Path) -> None:
    """Render `document` in the format of `file`, and put it there."""
    renderer = import_module(f"{__package__}.{_RENDERERS[format_of(file)]}")
    write_whole(file, renderer.render(document))


def write_whole(file: Path, content: bytes) -> None:
    """Replace `file` in one step, so that a failure leaves what was there."""
    target = file.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise MushstatError(
            f"{str(file)!r} could not be written: {error.strerror}. Nothing there was changed. "
            "If it is open in another program, close it."
        ) from error
    finally:
        if draft.exists():
            draft.unlink()
