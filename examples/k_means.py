"""Study 5: k-means on the 1987 data, with each cluster named after its training majority."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import mushstat as ms

factors = ms.datasets.fetch_mushroom(codes=True)
codes = factors.apply(lambda column: pd.factorize(column)[0])  # In order of first appearance.


def mean_accuracy(data):
    found = []
    for seed in range(5):
        train, test = ms.split(data, strata="edibility", test_size=0.2, seed=seed)
        m = ms.fit("edibility ~ .", train, "kmeans", grid={"k": 2, "scale": False}, cv=None)
        found.append((m.predict(test) == test["edibility"]).mean())
    return np.mean(found)


train, _ = ms.split(codes, strata="edibility", test_size=0.2)
clusters = ms.cluster("~ . - edibility", train, k=range(2, 11), scale=False)
print(clusters)
print("\nk by silhouette. Published: [3, 6, 2]. Reproduced:", end=" ")
print(clusters.scores["silhouette"].nlargest(3).index.tolist())

print("\nTest accuracy of two clusters. Published: about 84%. Over five splits:")
print(f"  on integer codes {mean_accuracy(codes):.1%}")
print(f"  on dummies       {mean_accuracy(factors):.1%}")
print("Codes put some levels far apart for no reason. Dummies treat all mismatches alike.")

figure, axes = plt.subplots(2, 2, figsize=(10, 8), layout="constrained")
clusters.plot("elbow", ax=axes[0, 0])
clusters.plot("silhouette_scores", ax=axes[0, 1])
clusters.plot("silhouette_diagram", k=2, ax=axes[1, 0])
clusters.plot("projection", k=2, ax=axes[1, 1])
figure.savefig("k_means.png")
print("\nWrote k_means.png.")
