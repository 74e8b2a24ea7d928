import errno
from pathlib import Path

import pytest

from mushstat import MushstatError
from mushstat.report import files


def test_a_write_that_fails_half_way_leaves_the_old_file_whole(tmp_path, monkeypatch):
    file = tmp_path / "report.html"
    file.write_text("old")

    def fill_the_disk(path, content):
        with path.open("wb") as half:
            half.write(content[:2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(MushstatError, match="No space left"):
        files.write_whole(file, b"new report")
    assert file.read_text() == "old"
    assert list(tmp_path.iterdir()) == [file]


def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    file, link = tmp_path / "report.html", tmp_path / "latest.html"
    file.write_text("old")
    file.chmod(0o600)
    link.symlink_to(file)
    files.write_whole(link, "größe".encode())
    assert file.read_text(encoding="utf-8") == "größe"
    assert file.stat().st_mode & 0o777 == 0o600
    assert link.is_symlink()


@pytest.mark.parametrize(
    ("name", "message"),
    [("", "is not a file"), ("absent/r.html", "no folder"), ("r.pdf", "Write 'r.html'")],
)
def test_a_destination_that_cannot_take_a_report_is_named(tmp_path, name, message):
    with pytest.raises(MushstatError, match=message):
        files.check_destination(tmp_path / name)
