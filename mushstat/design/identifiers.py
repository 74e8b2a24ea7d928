"""Columns that name rows rather than describing them."""

from mushstat.arrays import Ints
from mushstat.data.columns import Columns
from mushstat.data.screening import heed, screen_identifiers
from mushstat.formula.tokens import quote_name


def refuse_identifiers(columns: Columns, counts: Ints) -> None:
    """Refuse the identifiers that ``.`` caught."""
    heed(screen_identifiers({quote_name(name): v for name, v in columns.items()}, counts))
