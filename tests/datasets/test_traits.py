import pytest
from hypothesis import given
from hypothesis import strategies as st

import mushstat as ms
from mushstat.datasets import codebooks, extract_traits, vocabulary

NO_RING = "has_ring=no ring_type=none"

# Each sentence, and all that it states.
READINGS = {
    "A red-brown cap.": "cap_color=red,brown",
    "The cap is red and the gills are white.": "cap_color=red gill_color=white",
    "The cap is brown, the gills white and the stalk grey.": (
        "cap_color=brown gill_color=white stem_color=gray"
    ),
    "A red cap, white, crowded gills and a scaly stem.": (
        "cap_color=red gill_color=white gill_spacing=close stem_surface=scaly"
    ),
    "Cap bell-shaped, smooth and grey, stem slender and white.": (
        "cap_shape=bell cap_surface=smooth cap_color=gray stem_color=white"
    ),
    "Cap: convex, orange. Gills: decurrent.": (
        "cap_shape=convex cap_color=orange gill_attachment=decurrent"
    ),
    "Gills white, free from the stem, crowded.": (
        "gill_color=white gill_attachment=free gill_spacing=close"
    ),
    "Gills white, not reaching the stem.": "gill_color=white",
    "Gills running down the yellow stem.": "gill_attachment=decurrent stem_color=yellow",
    "Cap red with white spots, sticky when wet. Flesh yellow.": "cap_color=red cap_surface=sticky",
    "White scales on a brown cap.": "cap_color=brown cap_surface=scaly",
    "Cap, gills and stem violet.": "cap_color=purple gill_color=purple stem_color=purple",
    "It has a yellow cap and stem.": "cap_color=yellow stem_color=yellow",
    "The margin of the cap is grooved. It is often grey.": "cap_surface=grooves cap_color=gray",
    "The stem has a ring that is large and movable.": "has_ring=yes ring_type=large,movable",
    "The whole button is wrapped in a grey veil which leaves warts on the glossy tan cap.": (
        "veil_type=universal veil_color=gray cap_surface=scaly,shiny cap_color=brown"
    ),
    "Spore print pink.": "spore_print_color=pink",
    "Stem white, bruising blue, with a bulbous base.": (
        "stem_color=white stem_root=bulbous does_bruise_or_bleed=yes"
    ),
    "Gills yellow, turning green when cut.": "gill_color=yellow does_bruise_or_bleed=yes",
    "The flesh doesn't bruise.": "does_bruise_or_bleed=no",
    "The cap is not sticky but dry, never red or orange.": "cap_surface=dry",
    "The stem lacks a ring and is white.": f"stem_color=white {NO_RING}",
    "There is no ring on the white stem.": f"stem_color=white {NO_RING}",
    "Stem white, ring absent.": f"stem_color=white {NO_RING}",
    "The ring is missing on this white stem.": f"stem_color=white {NO_RING}",
    "A white stem with the ring entirely absent.": f"stem_color=white {NO_RING}",
    "Stem white, bulb absent.": "stem_color=white",
    "Ring: none.": NO_RING,
    "Ring sometimes absent.": "has_ring=yes,no ring_type=none",
    "Ring fleeting or absent.": "has_ring=yes,no ring_type=evanescent,none",
    "The ringless stem is white.": f"stem_color=white {NO_RING}",
    "The stem does not have a ring.": NO_RING,
    "No trace of a ring or veil.": f"veil_color=none {NO_RING}",
    "Stem with or without a ring.": "has_ring=yes,no ring_type=none",
    "Yellow pores instead of gills.": "gill_attachment=pores gill_color=yellow",
    "In woods and among leaves, not in grass.": "habitat=woods,leaves",
    "From July to November.": "season=summer,autumn",
    "Autumn to spring.": "season=autumn,winter,spring",
    "Spring and fall.": "season=spring,autumn",
    "It may fall over.": "",
    "Not edible.": "edibility=poisonous",
    "Edible, but easily confused with the poisonous green cap of another.": "edibility=edible",
    "Smells of aniseed.": "",
    "": "",
}


@pytest.mark.parametrize(("text", "stated"), READINGS.items())
def test_readings(text, stated):
    pairs = (entry.split("=") for entry in stated.split())
    assert extract_traits(text) == {trait: set(levels.split(",")) for trait, levels in pairs}


@pytest.mark.parametrize(
    "text",
    [
        "Cap 5\N{EN DASH}10 cm (2-4 in) across; stem 6 to 12 cm tall, 1.5 cm thick.",
        "Stem 6-12 \N{MULTIPLICATION SIGN} 1,5 cm, cap 50-100mm.",
        "Cap diameter: 5-10 cm. Stem width: 15 mm. Stem height: 6-12 cm.",
        "A 5-10 cm cap on a stem 15 mm in diameter and 6-12 cm long.",
        "Cap 5 cm to 10 cm, stem 6-12 cm, 15 mm; spores 0.01 mm.",
    ],
)
def test_sizes_come_in_the_published_units(text):
    assert extract_traits(text) == {
        "cap_diameter": (5, 10),
        "stem_height": (6, 12),
        "stem_width": 15,
    }


def test_a_stemless_species_has_sizes_of_zero():
    traits = extract_traits("A stemless bracket.")
    assert (traits["stem_height"], traits["stem_width"], traits["stem_color"]) == (0, 0, {"none"})


WORDS = "cap gills stem ring scales red dry no not and , ; . ( ) with on the is which 5-9cm x to"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=14).map(" ".join) | st.text(max_size=40))
def test_any_text_gives_only_the_codebooks_traits(text):
    assert set(extract_traits(text)) <= set(codebooks.SECONDARY)


def test_every_level_of_the_vocabulary_is_in_the_codebook():
    for traits in vocabulary.TRAITS.values():
        for trait, levels in traits.items():
            assert set(levels) <= set(codebooks.SECONDARY[trait].values())


def test_only_text_is_taken():
    with pytest.raises(ms.MushstatError, match="as a str"):
        extract_traits(None)
