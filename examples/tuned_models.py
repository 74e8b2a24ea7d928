"""Study 1: logistic regression, a forest and k-NN, tuned on 1,000 mushrooms and nine traits.

The study does not say which rows it drew, so this averages ten balanced samples.
"""

import matplotlib.pyplot as plt
import pandas as pd

import mushstat as ms

FORMULA = (
    "edibility ~ bruises + gill_size + stalk_shape + cap_surface + gill_attachment + habitat"
    " + veil_color + gill_spacing + ring_number"
)
GRID = {"forest": {"mtry": range(1, 10), "min_leaf": 1}}
PUBLISHED = {"forest": "1.0", "knn": "1.0", "elastic_net": "below 1.0"}

data = ms.datasets.fetch_mushroom()
aucs, importances = [], []
for seed in range(10):
    sample = data.groupby("edibility", observed=True).sample(500, random_state=seed)
    train, test = ms.split(sample, strata="edibility", test_size=0.2, seed=seed)
    m = ms.fit(FORMULA, train, list(PUBLISHED), grid=GRID, seed=seed)
    # A rare level may fall wholly among the test rows, and no model can score it.
    test = test[m.predict(test, unseen="na").notna()]
    aucs.append({name: m[name].evaluate(test).loc["auc", "estimate"] for name in PUBLISHED})
    importances.append(m.importance("gini_training")["importance"])

auc = pd.DataFrame(aucs)
table = pd.DataFrame({"published": PUBLISHED, "mean": auc.mean(), "exactly_1": (auc == 1).sum()})
print("Test AUC over ten samples", table.round(4), sep="\n")
print("A perfect score on 200 test rows depends on the sample.\n")

print("Mean Gini importance. Published: gill size, gill spacing and habitat lead.")
print(pd.DataFrame(importances).mean().sort_values(ascending=False).round(3).to_string())
print("Those three are near the top here too, but bruises joins them.")

m.plot("proportions").figure.savefig("tuned_models_proportions.png")
figure, axes = plt.subplots(2, 2, figsize=(12, 9), layout="constrained")
for name, ax in zip(PUBLISHED, axes.flat, strict=False):
    m[name].plot("tuning", ax=ax)
m.plot("importance", ax=axes[1, 1], measure="gini_training")
figure.savefig("tuned_models.png")
print("\nWrote tuned_models.png and tuned_models_proportions.png, for the last sample.")
