import pytest

import mushstat as ms
from mushstat.datasets import read_field_guide, simulate

GUIDE = """
<html><head><title>Red caps</title></head><body>
<p class="paraNoIndent">A preface about blue gills.</p>
<h2 class="entry ChapterHeadA"><a id="1"></a>Miller&#8217;s <i>Button</i></h2>
<p class="paraNoIndent">The <b>cap</b> is red-brown and convex. The white stem
has no ring. Less deadly than it looks.</p>
<figure><figcaption>A yellow cap, in the snow of winter</figcaption></figure>
<p><b>Size</b> Cap 5&ndash;10 cm; stem 6-12 cm tall, 10-20 mm wide.</p>
<p><b>Habitat:</b> Woods and heaths.<br><b>Season:</b> Summer to autumn.</p>
<p>Edibility: Edible and good.</p>
<script>const note = "poisonous, on paths";</script>
<p class="chapterHeadA">Sly Funnel
<p class="paraNoIndent">A sunken yellow cap with decurrent gills.
<p class="paraNoIndent">Cap 4 cm across.
<p class="paraNoIndent">In pastures.
<p class="paraNoIndent">Inedible.
<div class="chapterHeadA">Wickstem</div>
<div class="paraNoIndent"><p>Edible to slugs.</p><p>Gills black.</p></div>
<p>Edibility: unknown.</p>
</body></html>
"""


def test_entries_become_rows_and_what_is_not_stated_stays_missing():
    assert [row.dropna().to_dict() for _, row in read_field_guide(GUIDE).iterrows()] == [
        {
            "species": "Miller\N{RIGHT SINGLE QUOTATION MARK}s Button",
            "edibility": "edible",
            "cap_diameter": "[5, 10]",
            "cap_shape": "convex",
            "cap_color": "brown, red",
            "stem_height": "[6, 12]",
            "stem_width": "[10, 20]",
            "stem_color": "white",
            "has_ring": "no",
            "ring_type": "none",
            "habitat": "heaths, woods",
            "season": "autumn, summer",
        },
        {
            "species": "Sly Funnel",
            "edibility": "poisonous",
            "cap_diameter": "[4]",
            "cap_shape": "sunken",
            "cap_color": "yellow",
            "gill_attachment": "decurrent",
            "habitat": "meadows",
        },
        {"species": "Wickstem", "gill_color": "black"},
    ]


def test_simulate_takes_the_table(tmp_path):
    path = tmp_path / "guide.html"
    path.write_text(GUIDE, encoding="utf-8")
    data = simulate(read_field_guide(path), n=200, taxa=True)
    assert set(data.cap_color[:200]) == {"red", "brown"}
    assert data.cap_diameter[200:400].mean() == pytest.approx(4, abs=0.1)
    assert data.stem_height[200:].isna().all()


def test_a_size_that_names_no_part_is_not_guessed():
    with pytest.warns(ms.MushstatWarning, match="size of 'Pin' was not understood: '2-4 cm'"):
        table = read_field_guide('<h2 class="chapterHeadA">Pin</h2><p>Size: 2-4 cm</p>')
    assert table.cap_diameter.isna().all()


def test_faults_are_named(tmp_path):
    for html, message in [
        ("guide.html", "pathlib.Path"),
        (tmp_path / "absent.html", "Could not read"),
        (b"<p>", "got bytes"),
    ]:
        with pytest.raises(ms.MushstatError, match=message):
            read_field_guide(html)
