"""The survey designs of tests/reference/survey.R."""

import mushstat as ms
from tests.data import public

SCHOOLING = ["lessHS", "HS", "somePS", "college", "bachelors", "higher"]
CLUSTERED = {"sampling_weights": "weight", "strata": "province", "groups": "unit"}
DESIGNS = {
    "stratified": {"sampling_weights": "weight", "strata": "province"},
    "clustered": CLUSTERED,
    "weighted": {"sampling_weights": "weight"},
    "unweighted": {"strata": "province", "groups": "unit"},
    "domain": CLUSTERED
    | {"subset": "province != 'PE' & (unit > 1 | province == 'ON') & urban == 'urban'"},
}


def election():
    data = public("carData", "CES11")
    importance = ms.ordered(data["importance"], ["not", "notvery", "somewhat", "very"])
    schooling = data["education"].map(lambda level: SCHOOLING.index(level) + 1)
    return data.assign(
        no=(data["abortion"] == "No") * 1,
        importance=importance,
        education=ms.factor(data["education"], sorted(SCHOOLING, key=str.lower)),
        schooling=schooling.where(data["id"] % 11 > 0),
        devout=importance.cat.codes,
        unit=data["id"] % 5,
    )
