"""Study 4: a network of two ReLU layers with dropout, on all the dummies of the 1987 data."""

import matplotlib.pyplot as plt
import pandas as pd

import mushstat as ms

RECIPE = {"hidden": (32, 16), "dropout": 0.2, "epochs": 15, "batch_size": 32, "learning_rate": 0.01}

data = ms.datasets.fetch_mushroom()
runs = []
for momentum in (0.0, 0.9):
    for seed in range(5):
        train, test = ms.split(data, strata="edibility", test_size=0.2, seed=seed)
        grid = RECIPE | {"momentum": momentum}
        m = ms.fit("edibility ~ .", train, "mlp", grid=grid, cv=None, seed=seed)
        right = m.predict(test) == test["edibility"]
        runs.append({"momentum": momentum, "accuracy": right.mean(), "errors": (~right).sum()})

print("Published: test accuracy 0.9994, one error.\nReproduced, over five splits:")
print(pd.DataFrame(runs).groupby("momentum").agg(["min", "max"]).round(4))
print("""
The study's text gives no layer widths, dropout or learning rate, so these are our choices.
Plain descent has not quite converged after 15 epochs; momentum gets there sooner.""")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
m.plot("history", ax=left, metric="loss")
m.plot("history", ax=right, metric="accuracy")
figure.savefig("neural_network.png")
print("\nWrote neural_network.png, for the last run.")
