"""Fit, explain and report on the embedded example.

The mushrooms are synthetic. No model here is a guide to what is safe to eat.
"""

import mushstat as ms

data = ms.datasets.make_mushrooms()
train, test = ms.split(data, strata="edibility", test_size=0.2, seed=1)

m = ms.fit("edibility ~ .", train)
print(m)

print("\nGini importance", m.importance().round(3), sep="\n")
associations = m.associations("cramers_v")
print("\nAssociation with the response", associations[["edibility"]].round(2), sep="\n")
print("\nOn the test set, with 95% intervals", m.evaluate(test).round(3), sep="\n")

m.report("report.html", test=test)
print("\nWrote report.html")
