"""Mushroom data: an embedded example, the published data sets, and the tools that made them.

No model fitted to these data is a guide to what is safe to eat.
"""

from mushstat.datasets.example import make_mushrooms
from mushstat.datasets.field_guide import read_field_guide
from mushstat.datasets.matching import harmonize
from mushstat.datasets.published import fetch_mushroom, fetch_primary, fetch_secondary
from mushstat.datasets.simulation import simulate
from mushstat.datasets.traits import extract_traits

__all__ = [
    "extract_traits",
    "fetch_mushroom",
    "fetch_primary",
    "fetch_secondary",
    "harmonize",
    "make_mushrooms",
    "read_field_guide",
    "simulate",
]
