"""Files that are cut off, altered, oversized or too new. Some keep their checksums right."""

import contextlib
import io
import json
import pickle
import random
import zipfile

import numpy as np
import pytest

import mushstat as ms
from mushstat.storage import archive
from tests.storage.kinds import FOLDER, KINDS, frozen_rows, predictions

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
STRANGE = [None, True, -1, 0, 1, 2, 10**6, 2**70, 0.5, 1e300, "", "age", "os", [], {}, [[0, 0]]]
ROUNDS = 30


def members_of(kind):
    with zipfile.ZipFile(FOLDER / f"{kind}.mushstat") as file:
        return {name: file.read(name) for name in file.namelist()}


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return stream.getvalue()


def resealed(members):
    return archive.seal({name: x for name, x in members.items() if name != "manifest.json"})


def as_npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


@pytest.fixture
def load(tmp_path):
    def from_bytes(content):
        (file := tmp_path / "model.mushstat").write_bytes(content)
        return ms.load(file)

    return from_bytes


def places(value):
    """Each container in a document, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def alter(members, draw):
    arrays = [name for name in members if name.endswith(".npy")]
    if draw.random() < 0.4:
        array = np.load(io.BytesIO(members[name := draw.choice(arrays)]))
        if array.size and draw.random() < 0.7:
            wild = [2**31, -(2**40), len(array)] if array.dtype.kind == "i" else [np.nan, 1e300]
            array.flat[draw.randrange(array.size)] = draw.choice([-2, -1, 0, 1, 3, *wild])
        else:
            array = draw.choice([array[1:], array[None], array.astype("f4"), np.r_[array, array]])
        return members | {name: as_npy(array)}
    document = json.loads(members["model.json"])
    part = draw.choice([document, document["design"], document["state"]])
    (holder, key), (other, other_key) = draw.choices(list(places(part)), k=2)
    if draw.random() < 0.2:
        del holder[key]
    else:
        holder[key] = json.loads(json.dumps(draw.choice([other[other_key], draw.choice(STRANGE)])))
    return members | {"model.json": json.dumps(document).encode()}


@pytest.mark.parametrize("kind", KINDS)
def test_an_alteration_with_right_checksums_is_refused_or_harmless(kind, load):
    members, draw, new, n_refused = members_of(kind), random.Random(kind), frozen_rows(), 0

    for _ in range(ROUNDS):
        try:
            loaded = load(resealed(alter(members, draw)))
        except ms.MushstatError:
            n_refused += 1
            continue
        assert loaded.summary()
        with contextlib.suppress(ms.MushstatError):
            assert len(predictions(loaded, new)) == len(new)
        with contextlib.suppress(ms.MushstatError):
            loaded.tidy()

    assert n_refused > ROUNDS / 5


def test_a_file_that_is_cut_off_is_refused(load):
    content = (FOLDER / "forest.mushstat").read_bytes()

    for length in [*range(0, len(content), 97), len(content) - 1]:
        with pytest.raises(ms.MushstatError, match="cut off"):
            load(content[:length])


def test_a_changed_bit_is_refused_unless_it_is_one_that_zip_ignores(load):
    content, draw, n_refused = (FOLDER / "tree.mushstat").read_bytes(), random.Random(0), 0
    expected = predictions(load(content), frozen_rows())

    for _ in range(60):
        changed = bytearray(content)
        changed[draw.randrange(len(content))] ^= 1 << draw.randrange(8)
        try:
            assert predictions(load(changed), frozen_rows()).equals(expected)
        except ms.MushstatError:
            n_refused += 1

    assert n_refused > 40


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.json", lambda old: old.replace(b"female", b"Female"), "checksum"),
        ("arrays/0.npy", lambda old: old[:-1] + b"\x01", "checksum"),
        ("extra.py", lambda old: b"", "members"),
        ("manifest.json", lambda old: old.replace(b'"version": 1', b'"version": 2'), "Upgrade"),
        ("arrays/0.npy", lambda old: bytes(2**23), "too large"),
    ],
)
def test_a_member_that_was_changed_in_a_sound_zip_is_refused(name, change, message, load):
    members = members_of("logistic")

    with pytest.raises(ms.MushstatError, match=message):
        load(zipped(members | {name: change(members.get(name))}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (as_npy(np.array([print], object)), "64-bit numbers"),
        (as_npy(np.zeros(3)).replace(b"(3,), }" + b" " * 11, b"(300000000000,), }"), "shape"),
        (pickle.dumps([1.0, 2.0]), "cannot be loaded"),
    ],
)
def test_an_array_is_never_a_pickle_nor_larger_than_its_member(content, message, load):
    with pytest.raises(ms.MushstatError, match=message):
        load(resealed(members_of("logistic") | {"arrays/0.npy": content}))


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("column", lambda old: np.where(old == old.max(), 99, old), "out of range"),
        ("column", lambda old: np.sort(old), "before its parent"),
        ("column", lambda old: np.abs(old), "number of nodes"),
        ("list_sizes", lambda old: old * 0, "out of range"),
        ("lists", lambda old: old[::-1], "out of order"),
        ("leaf_classes", lambda old: old * 0 + 3, "out of range"),
        ("leaf_values", lambda old: old[:, :2], "shape"),
    ],
)
def test_trees_are_checked_before_any_row_walks_them(key, change, message, load):
    members = members_of("forest")
    name = json.loads(members["model.json"])["state"]["batches"][0][key]["array"]
    members[name] = as_npy(change(np.load(io.BytesIO(members[name]))))

    with pytest.raises(ms.MushstatError, match=message):
        load(resealed(members))


def test_a_sound_model_that_compresses_like_a_bomb_still_loads():
    content = archive.pack({"zeros": np.zeros(2**20)})

    assert not archive.unpack(io.BytesIO(content))["zeros"].floats(2**20).any()


def test_other_files_are_refused(load, tmp_path):
    for content in (
        pickle.dumps({}),
        zipped({"a.txt": b""}),
        resealed({"model.json": b"[" * 9999}),
    ):
        with pytest.raises(ms.MushstatError, match="cannot be loaded"):
            load(content)
    for path in (tmp_path, tmp_path / "absent", 3):
        with pytest.raises(ms.MushstatError, match="file"):
            ms.load(path)
