"""The simulations' output, as the docs show it."""


def print_table(rows):
    """Print dicts as a Markdown table, each as soon as it is ready."""
    for number, row in enumerate(rows):
        if number == 0:
            print("|", " | ".join(row), "|")
            print("|" + "---|" * len(row))
        cells = (
            f"{value:.3f}" if isinstance(value, float) else str(value) for value in row.values()
        )
        print("|", " | ".join(cells), "|", flush=True)
