"""What the letters in the published files stand for, by column, in each file's order."""


def _words(entries: str) -> dict[str, str]:
    """``"b=bell c=conical"`` as a mapping from letter to word."""
    return dict(entry.split("=") for entry in entries.split())


_EDIBILITY = _words("e=edible p=poisonous")
_YES_NO = _words("t=yes f=no")
_NONE = _words("f=none")
_COLORS = _words(
    "b=buff c=cinnamon e=red g=gray h=chocolate k=black l=blue n=brown o=orange p=pink r=green "
    "u=purple w=white y=yellow"
)
_HABITATS = _words("d=woods g=grasses h=heaths l=leaves m=meadows p=paths u=urban w=waste")
_ROOTS = _words("b=bulbous c=club e=equal r=rooted s=swollen u=cup z=rhizomorphs")
_SHAPES = _words("b=bell c=conical f=flat k=knobbed o=others p=spherical s=sunken x=convex")
_VEIL_TYPES = _words("p=partial u=universal")
_SURFACES_1987 = _words("f=fibrous g=grooves k=silky s=smooth y=scaly")
_SURFACES = _words(
    "d=dry e=fleshy g=grooves h=shiny i=fibrous k=silky l=leathery s=smooth t=sticky w=wrinkled "
    "y=scaly"
)

MUSHROOM = {
    "edibility": _EDIBILITY,
    "cap_shape": _SHAPES,
    "cap_surface": _SURFACES_1987,
    "cap_color": _COLORS,
    "bruises": _YES_NO,
    "odor": _words("a=almond c=creosote f=foul l=anise m=musty n=none p=pungent s=spicy y=fishy"),
    "gill_attachment": _words("a=attached d=descending f=free n=notched"),
    "gill_spacing": _words("c=close d=distant w=crowded"),
    "gill_size": _words("b=broad n=narrow"),
    "gill_color": _COLORS,
    "stalk_shape": _words("e=enlarging t=tapering"),
    "stalk_root": _ROOTS,
    "stalk_surface_above_ring": _SURFACES_1987,
    "stalk_surface_below_ring": _SURFACES_1987,
    "stalk_color_above_ring": _COLORS,
    "stalk_color_below_ring": _COLORS,
    "veil_type": _VEIL_TYPES,
    "veil_color": _COLORS,
    "ring_number": _words("n=none o=one t=two"),
    "ring_type": _words(
        "c=cobwebby e=evanescent f=flaring l=large n=none p=pendant s=sheathing z=zone"
    ),
    "spore_print_color": _COLORS,
    "population": _words("a=abundant c=clustered n=numerous s=scattered v=several y=solitary"),
    "habitat": _HABITATS,
}

# The primary and secondary data share one codebook. Sizes have no letters.
SECONDARY = {
    "edibility": _EDIBILITY,
    "cap_diameter": {},
    "cap_shape": _SHAPES,
    "cap_surface": _SURFACES,
    "cap_color": _COLORS,
    "does_bruise_or_bleed": _YES_NO,
    "gill_attachment": _words("a=adnate d=decurrent e=free p=pores s=sinuate x=adnexed") | _NONE,
    "gill_spacing": _words("c=close d=distant") | _NONE,
    "gill_color": _COLORS | _NONE,
    "stem_height": {},
    "stem_width": {},
    "stem_root": _ROOTS | _NONE,
    "stem_surface": _SURFACES | _NONE,
    "stem_color": _COLORS | _NONE,
    "veil_type": _VEIL_TYPES,
    "veil_color": _COLORS | _NONE,
    "has_ring": _YES_NO,
    "ring_type": _words(
        "c=cobwebby e=evanescent f=none g=grooved l=large m=movable p=pendant r=flaring "
        "s=sheathing y=scaly z=zone"
    ),
    "spore_print_color": _COLORS,
    "habitat": _HABITATS,
    "season": _words("a=autumn s=spring u=summer w=winter"),
}

ORDERS = {
    "gill_spacing": ("crowded", "close", "distant"),
    "ring_number": ("none", "one", "two"),
}
