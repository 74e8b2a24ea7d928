"""The zip that holds a document and its arrays, with a manifest of their checksums."""

import hashlib
import io
import json
import math
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from mushstat.arrays import Array
from mushstat.errors import MushstatError
from mushstat.storage.entries import DamageError, Document, Entry

FORMAT, VERSION = "mushstat model", 1
MANIFEST, MODEL = "manifest.json", "model.json"
DTYPES = {"f": "<f8", "i": "<i8", "u": "<i8", "b": "<i8"}
MAX_BYTES, MAX_JSON_BYTES, MAX_MEMBERS = 2**32, 2**26, 200_000
# The members together may be this many times as large as their file, or `ALWAYS_ALLOWED` bytes.
MAX_RATIO, ALWAYS_ALLOWED = 50, 2**22


class LimitError(MushstatError):
    """A file may be sound, but is not one that this release reads."""


def pack(document: Document) -> bytes:
    """The file's content. The same document gives the same bytes."""
    members: dict[str, bytes] = {}

    def add_array(array: Array) -> Document:
        name, stream = f"arrays/{len(members)}.npy", io.BytesIO()
        npy.write_array(stream, np.asarray(array, DTYPES[array.dtype.kind], "C"), (1, 0), False)
        members[name] = stream.getvalue()
        return {"array": name}

    members[MODEL] = json.dumps(document, default=add_array, allow_nan=False).encode()
    return seal(members)


def seal(members: dict[str, bytes]) -> bytes:
    """A zip of the members and their manifest; uncompressed, if it would pass for a zip bomb."""
    sums = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    manifest = json.dumps({"format": FORMAT, "version": VERSION, "sha256": sums}, indent=1)
    members = {MANIFEST: manifest.encode(), **members}
    content = _zip(members, zipfile.ZIP_DEFLATED)
    is_plausible = sum(map(len, members.values())) <= _most_unpacked(len(content))
    return content if is_plausible else _zip(members, zipfile.ZIP_STORED)


def amend(content: bytes, changes: Document) -> bytes:
    """A file that has been checked, with other values, which hold no array, for some keys."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist() if name != MANIFEST}
    members[MODEL] = json.dumps(json.loads(members[MODEL]) | changes, allow_nan=False).encode()
    return seal(members)


def unpack(file: IO[bytes]) -> Entry:
    """The document, once the file's size, version and checksums have passed."""
    size = file.seek(0, io.SEEK_END)
    _check_limit("it has", size, MAX_BYTES, "bytes")
    with zipfile.ZipFile(file) as archive:
        listed = archive.infolist()
        unpacked = sum(member.file_size for member in listed)
        _check_limit("it has", len(listed), MAX_MEMBERS, "members")
        _check_limit("it would unpack to", unpacked, min(_most_unpacked(size), MAX_BYTES), "bytes")
        sums = _read_manifest(archive)
        if sorted(archive.namelist()) != sorted([MANIFEST, *sums]) or MODEL not in sums:
            raise DamageError("its members are not those that its manifest lists")
        members = {name: _read(archive, name) for name in sums}
    for name, content in members.items():
        if hashlib.sha256(content).hexdigest() != sums[name]:
            raise DamageError(f"the checksum of {name!r} does not match")
    document = json.loads(members.pop(MODEL))
    return Entry(document, "model", {name: _array(members.pop(name)) for name in list(members)})


def _zip(members: dict[str, bytes], compression: int) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression, compresslevel=1)
    return stream.getvalue()


def _most_unpacked(size: int) -> int:
    return max(MAX_RATIO * size, ALWAYS_ALLOWED)


def _check_limit(lead: str, size: int, most: int, unit: str) -> None:
    if size > most:
        raise LimitError(
            f"it is too large: {lead} {size:,} {unit}, and the limit is {most:,}. Save a smaller "
            "model, such as a forest with fewer trees or a larger min_leaf"
        )


def _read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    if MANIFEST not in archive.namelist():
        raise DamageError(f"it has no {MANIFEST}")
    manifest = Entry(json.loads(_read(archive, MANIFEST)), "manifest", {})
    manifest["format"].choice([FORMAT])
    if (version := manifest["version"].whole(1)) > VERSION:
        raise LimitError(
            f"its format is version {version}, and this release reads up to version {VERSION}. "
            "Upgrade mushstat"
        )
    return {name: entry.text() for name, entry in manifest["sha256"].items()}


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DamageError(f"{name!r} is neither stored nor deflated")
    if name in (MANIFEST, MODEL):
        _check_limit(f"{name} has", member.file_size, MAX_JSON_BYTES, "bytes")
    with archive.open(member) as stream:
        # Without a length, zipfile would inflate all that there is before it cut that short.
        return stream.read(member.file_size)


def _array(content: bytes) -> Array:
    """Read in place, so that a header's shape cannot ask for memory."""
    stream = io.BytesIO(content)
    if npy.read_magic(stream) != (1, 0):
        raise DamageError("an array is not in version 1.0 of the NPY format")
    shape, is_by_column, dtype = npy.read_array_header_1_0(stream)
    if is_by_column or dtype.str not in DTYPES.values():
        raise DamageError("an array holds something other than 64-bit numbers, row by row")
    if min(shape, default=0) < 0 or 8 * math.prod(shape) != len(content) - stream.tell():
        raise DamageError("an array's length is not that of its shape")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape).astype(dtype.name)
