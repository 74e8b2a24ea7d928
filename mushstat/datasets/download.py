"""Finding a published file on disk, and downloading it if it is not there."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from mushstat.errors import MushstatError

RETRIES = 2


@dataclass(frozen=True)
class RemoteFile:
    """A file on the web whose content is known."""

    url: str
    sha256: str

    @property
    def name(self) -> str:
        """The file's name, there and here."""
        return self.url.rpartition("/")[2]


def data_folder() -> Path:
    """The folder that ``MUSHSTAT_DATA`` names, else the user's cache folder."""
    if folder := os.environ.get("MUSHSTAT_DATA"):
        return Path(folder).expanduser()
    import pooch  # Slow to import, and the embedded example has no need of it.

    return Path(pooch.os_cache("mushstat"))


def locate(file: RemoteFile) -> Path:
    """The path of a verified copy of `file`, which is downloaded if the data folder lacks it."""
    path = data_folder() / file.name
    try:
        if not path.exists():
            _download(file, path)
        checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    except (OSError, ValueError) as error:  # Those of requests, and pooch's for a wrong checksum.
        raise MushstatError(f"Could not get {file.name}: {error}\n{_by_hand(file, path)}") from None
    if checksum != file.sha256:
        # It may be the user's own edit, so it is not overwritten.
        raise MushstatError(
            f"{path} is not the published file: its SHA-256 is {checksum}, not {file.sha256}. "
            f"Move it away to have it downloaded again from {file.url}."
        )
    return path


def _download(file: RemoteFile, path: Path) -> None:
    """Fetch `file` under a temporary name, and move it to `path` once its checksum is right."""
    import pooch

    def download(url: str, draft: str, store: object) -> None:
        # pooch's temporary file is private to its owner; a new one follows the user's umask.
        Path(draft).unlink()
        pooch.HTTPDownloader()(url, draft, store)

    checksums, urls = {file.name: f"sha256:{file.sha256}"}, {file.name: file.url}
    pooch.Pooch(path.parent, "", checksums, urls, RETRIES).fetch(file.name, downloader=download)


def _by_hand(file: RemoteFile, path: Path) -> str:
    return (
        f"Save {file.url} as {path}, or set MUSHSTAT_DATA to a folder that holds the file "
        "or that you can write to."
    )
