"""Draw overview.png, the README's picture, from the embedded example."""

from pathlib import Path

from matplotlib import pyplot as plt

import mushstat as ms

train, test = ms.split(ms.datasets.make_mushrooms(), strata="edibility", seed=1)
m = ms.fit("edibility ~ .", train)

figure = plt.figure(figsize=(12, 4.4), layout="constrained")
left, middle, right = (panel.add_subplot() for panel in figure.subfigures(1, 3))
m.plot("roc", left, new=test)
m.plot("importance", middle, new=test)
m.plot("proportions", right, variables=["odor", "gill_size", "bruises"])
figure.savefig(Path(__file__).with_name("overview.png"), dpi=110)
