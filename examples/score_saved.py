"""Load the model that hand_over.py saved, and score applicants. It needs no training data."""

import pandas as pd

import mushstat as ms

model = ms.load("credit.mushstat")
print(model.summary())

applicants = pd.read_csv("applicants.csv")
applicants.assign(risk=model.predict_proba(applicants)["bad"]).to_csv("scored.csv", index=False)
print(model.evaluate(applicants).loc[["auc", "brier"]].round(4))
