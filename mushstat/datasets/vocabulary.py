"""The words of a field guide, as patterns for whole words, and the levels that they stand for."""

import re
from collections.abc import Mapping

PARTS = {
    "cap": "caps?|pileus",
    "gill": "gills?|lamellae|pores?|tubes",
    "stem": "stems?|stalks?|stipes?",
    "veil": "veils?|cortina",
    "ring": "rings?|annulus",
    "spore": "spores?|sporeprint",
}
# Things that have colours and textures of their own, which are not those of the parts.
OTHER_NOUNS = (
    "flesh|smell|odou?r|taste|milk|latex|juice|droplets|spots?|patch(es)?|fragments|remnants|"
    "remains|flecks|dots|streaks|blotches|bands|zones|network|volva|mycelium|soils?|ground|litter|"
    "weather|trees?|oaks?|pines?|spruces?|woods?|woodlands?|forests?|grass(es|lands?)?|moss|"
    "heaths?|meadows?|pastures?|places|warts|scales|fibres|fibers|fibrils|grooves|striations|"
    "wrinkles"
)
# A piece of a part: the words about it are about that part.
PIECES = "margins?|edges?|cent(re|er)|base|apex|surface|skin|cuticle|colou?r|shape|print"

_COLORS = {
    "black": "black(ish|ening)?",
    "blue": "blue|blue?ish",
    "brown": "brown(ish)?|chestnut|chocolate|cinnamon|tawny|rust|rusty|tan|umber|sepia",
    "buff": "buff(ish)?|beige|fawn",
    "gray": "gr[ae]y(ish)?",
    "green": "green(ish)?|olive|olivaceous",
    "orange": "orange|orangish|apricot",
    "pink": "pink(ish)?|salmon|rose|rosy",
    "purple": "purpl(e|ish)|violet|lilac|mauve",
    "red": "red(dish)?|scarlet|crimson",
    "white": "whit(e|ish)|cream|creamy|ivory",
    "yellow": "yellow(ish)?|golden|lemon|ochre|ochraceous",
}
_SURFACES = {
    "dry": "dry",
    "fibrous": "fibrous|fibrillose|fibres|fibers|fibrils",
    "fleshy": "fleshy",
    "grooves": "groove[ds]|furrowed|striated?|striations",
    "leathery": "leathery",
    "scaly": "scaly|scale[ds]|squamulose|granular|warts|warty",
    "shiny": "shiny|shining|glossy",
    "silky": "silky",
    "smooth": "smooth",
    "sticky": "sticky|slimy|viscid|glutinous",
    "wrinkled": "wrinkle[ds]",
}

# For each part, its traits; for each trait, its levels.
TRAITS = {
    "cap": {
        "cap_shape": {
            "bell": "bell|campanulate",
            "conical": "conic(al)?|cone",
            "convex": "convex|domed?|rounded|hemispherical",
            "flat": "flat(tened|tening|tens|tish)?|plane",
            "spherical": "spherical|globose|globular|egg|ovoid",
            "sunken": "sunken|depressed|funnel|concave",
        },
        "cap_surface": _SURFACES,
        "cap_color": _COLORS,
    },
    "gill": {
        "gill_attachment": {
            "adnate": "adnate|attached",
            "adnexed": "adnexed",
            "decurrent": "(sub)?decurrent|descending",
            "free": "free",
            "pores": "pores?|tubes",
            "sinuate": "sinuate|notched|emarginate",
        },
        "gill_spacing": {"close": "close(ly)?|crowded", "distant": "(sub)?distant|widely"},
        "gill_color": _COLORS,
    },
    "stem": {
        "stem_root": {
            "bulbous": "bulb(ous)?",
            "club": "club|clavate",
            "cup": "cup",
            "equal": "equal",
            "rhizomorphs": "rhizomorphs",
            "rooted": "root(ed|ing)",
            "swollen": "swollen",
        },
        "stem_surface": _SURFACES,
        "stem_color": _COLORS,
    },
    "veil": {
        "veil_type": {"partial": "partial|cortina", "universal": "universal"},
        "veil_color": _COLORS,
    },
    "ring": {
        "has_ring": {"yes": PARTS["ring"]},
        "ring_type": {
            "cobwebby": "cobweb(by)?",
            "evanescent": "evanescent|transient|fleeting|ephemeral|disappear(s|ing)",
            "flaring": "flar(ing|ed)",
            "grooved": _SURFACES["grooves"],
            "large": "large|ample|huge",
            "movable": "move?able",
            "pendant": "pend[ae]nt|pendulous|hanging|skirt",
            "scaly": _SURFACES["scaly"],
            "sheathing": "sheath(ing)?",
            "zone": "zone",
        },
    },
    "spore": {"spore_print_color": _COLORS},
}
# What the lack of a part means for its traits.
WITHOUT: dict[str, dict[str, str]] = {
    "gill": dict.fromkeys(TRAITS["gill"], "none"),
    "stem": dict.fromkeys(TRAITS["stem"], "none"),
    "veil": {"veil_color": "none"},
    "ring": {"has_ring": "no", "ring_type": "none"},
}

HABITATS = {
    "grasses": "grass(es|y|lands?)?|lawns?",
    "heaths": "heath(s|lands?)?|moor(s|lands?)?",
    "leaves": "litter",
    "meadows": "meadows?|pastures?|fields",
    "paths": "paths?|pathsides?|tracks|trails|roadsides?",
    "urban": "urban|gardens?|parks?|towns?",
    "waste": "waste(lands?)?",
    "woods": "woods?|woodlands?|forests?",
}
EDIBILITY = {"edible": "edible", "poisonous": "inedible|poisonous|toxic|deadly"}

# The seasons of the northern hemisphere.
SEASONS = {
    "spring": "spring|march|april|may",
    "summer": "(mid)?summer|june|july|august",
    "autumn": "autumn|september|october|november",
    "winter": "(mid)?winter|december|january|february",
}


def is_among(word: str, pattern: str) -> bool:
    """Whether the whole word matches."""
    return re.fullmatch(pattern, word) is not None


def meaning(word: str, patterns: Mapping[str, str]) -> str | None:
    """The key whose pattern the word matches."""
    return next((key for key, pattern in patterns.items() if is_among(word, pattern)), None)


def is_color(word: str) -> bool:
    """Whether the word names a colour."""
    return meaning(word, _COLORS) is not None
