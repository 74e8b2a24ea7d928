"""A shortcut from a formula and a table to what methods learn from."""

from mushstat.design.training import having_seen, learn_rows, tabulate_rows


def learn_design(*arguments, **options):
    """The blueprint and the case table."""
    blueprint, rows = learn_rows(*arguments, **options)
    table = tabulate_rows(blueprint, rows)
    return having_seen(blueprint, table), table
