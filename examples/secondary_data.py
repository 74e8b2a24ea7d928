"""Study 2: the secondary data of Wagner, Heider and Hattab (2021), its making and its models."""

import warnings

import matplotlib.pyplot as plt
import pandas as pd

import mushstat as ms

SIZES = ["cap_diameter", "stem_height", "stem_width"]
FOREST = {"trees": 100, "mtry": 4, "min_leaf": 1}
METHODS = ["naive_bayes", "glm", "lda", "forest"]
GRID = {"naive_bayes": {"gaussian": True}, "forest": FOREST}

# glm warns of aliased and separated levels, which matter for its coefficients but not here.
warnings.filterwarnings("ignore", "Aliased|Separation", ms.MushstatWarning)


def outline(data):
    poisonous = (data["edibility"] == "poisonous").mean()
    return {"rows": len(data), "poisonous": poisonous, **data[SIZES].mean()}


def show(title, table):
    print(f"\n{title}\n{pd.DataFrame(table).T.round(4).to_string()}")


with_taxa = ms.datasets.fetch_secondary(taxa=True)
secondary, mushroom = with_taxa.drop(columns=["species", "family"]), ms.datasets.fetch_mushroom()

print("From prose to traits:", ms.datasets.extract_traits("The cap is red-brown. It has no ring."))
simulated = ms.datasets.simulate(ms.datasets.fetch_primary(), n=353)
show("From traits to rows", {"published": outline(secondary), "simulated": outline(simulated)})
print("\nShared with the 1987 data:", *ms.datasets.harmonize(mushroom, secondary)[0].columns)
print(f"\nShares missing\n{secondary.isna().mean().loc[lambda s: s > 0].round(2).to_string()}")

u = ms.associations(mushroom)
published_u = {
    ("edibility", "odor"): 0.91,
    ("gill_attachment", "stalk_color_above_ring"): 0.97,
    ("veil_color", "stalk_color_below_ring"): 0.87,
    ("veil_color", "stalk_color_above_ring"): 0.88,
}
table = {pair: {"published": v, "reproduced": u.loc[pair]} for pair, v in published_u.items()}
show("Theil's U of the first given the second, in the 1987 data", table)

m = ms.fit("edibility ~ .", secondary, METHODS, grid=GRID, na_action="impute", metric="accuracy")
strongest = m.associations().loc["edibility"].drop("edibility").max()
print(f"Strongest with the class in the secondary data: {strongest:.3f} (published: under 0.2)")
table = {
    name: {
        "accuracy": m.leaderboard.loc[name, "mean"],
        "std_error": m.leaderboard.loc[name, "std_error"],
        "f2": m[name].evaluate().loc["f2", "estimate"],
    }
    for name in METHODS
}
show("Five folds. Published: the forest scores 1.0, and no linear method comes near", table)

options = {"method": "lda", "na_action": "impute", "metric": "accuracy"}
folds = {"shuffled": 5, "in file order": mushroom.index * 5 // len(mushroom)}
fits = {name: ms.fit("edibility ~ .", mushroom, cv=cv, **options) for name, cv in folds.items()}
table = {name: fit.leaderboard[["mean", "std_error"]].iloc[0] for name, fit in fits.items()}
show("LDA on the 1987 data. Published: it is enough, but its folds vary widely", table)
print("The folds differ only if they follow the file's order, which is not random.")

family = ms.fit("family ~ . - species - edibility", with_taxa, "forest", grid=FOREST, cv=3)
print(f"\nAccuracy of the forest for family: {family.evaluate().loc['accuracy', 'estimate']:.4f}")

options = {"grid": {"forest": FOREST}, "groups": "species", "na_action": "impute"}
options["covariance"] = "model"  # Only the scores are read, and no coefficient is tested.
apart = ms.fit("edibility ~ . - family", with_taxa, ["glm", "forest"], **options)
show("AUC with whole species held out", {name: apart[name].evaluate().loc["auc"] for name in apart})
print("The paper's folds have each species on both sides, so its forest need only recognise them.")

figure, (left, right) = plt.subplots(1, 2, figsize=(15, 8), layout="constrained")
m.plot("associations", ax=left)
m.plot("roc", ax=right)
figure.savefig("secondary_data.png")
print("\nWrote secondary_data.png.")
