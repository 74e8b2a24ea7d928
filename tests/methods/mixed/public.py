"""The arrays of the models in tests/reference/mixed.json, built from R's names for the columns."""

import re
from dataclasses import replace

import numpy as np

from mushstat.families.family import FAMILIES
from mushstat.families.links import LINKS
from mushstat.methods.mixed.design import RandomTerm
from tests.data import public


def family_of(name, link=None):
    return replace(FAMILIES[name], link=LINKS[link]) if link else FAMILIES[name]


def column(data, name):
    if name == "(Intercept)":
        return np.ones(len(data))
    if ":" in name:
        return np.prod([column(data, part) for part in name.split(":")], axis=0)
    if name in data:
        return data[name].to_numpy(float)
    if square := re.fullmatch(r"I\((\w+)\^2\)", name):
        return column(data, square[1]) ** 2
    name = re.sub(r"factor\((\w+)\)", r"\1", name)
    variable = max((each for each in data if name.startswith(each)), key=len)
    return (data[variable].astype(str) == name.removeprefix(variable)).to_numpy(float)


def arguments(case):
    """For `fit_mixed`."""
    data = public(*case["data"])

    def matrix(names):
        return np.column_stack([column(data, name) for name in names])

    terms = [
        RandomTerm(
            term["group"],
            data.groupby(term["group"].split(":")).ngroup().to_numpy(),
            matrix(term["columns"]),
        )
        for term in case["terms"]
    ]
    response = case["formula"].split(" ~ ")[0]
    weight = column(data, case["precision_weights"]) if case["precision_weights"] else None
    if counts := re.fullmatch(r"cbind\((\w+), (\w+) - \w+\)", response):
        weight = column(data, counts[2])
        y = column(data, counts[1]) / weight
    elif case["family"] == "binomial":
        y = (data[response] == data[response].max()).to_numpy(float)
    else:
        y = column(data, response)
    exposure = re.search(r"offset\(log\((\w+)\)\)", case["formula"])
    return {
        "x": matrix(case["columns"]),
        "y": y,
        "terms": terms,
        "family": family_of(case["family"], case["link"]),
        "weight": weight,
        "offset": np.log(column(data, exposure[1])) if exposure else None,
        "reml": case["reml"],
        "quadrature": case["quadrature"],
    }
