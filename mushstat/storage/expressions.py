"""A formula's variables in a saved model: syntax trees, with what each call learnt."""

import re
from collections.abc import Collection

import numpy as np

from mushstat.data.date_text import ORDERS
from mushstat.data.dates import Dates
from mushstat.formula import bases
from mushstat.formula.binning import CommonLevels, Intervals
from mushstat.formula.functions import FUNCTION_NAMES, Learnt, Order, Shift
from mushstat.formula.syntax import MAX_DEPTH, Call, Constant, Name, Node
from mushstat.formula.variables import Variable
from mushstat.storage.entries import Document, Entry, write_label, write_labels

_OPERATORS = "+ - * / ^ %% %/% %in% : ! & | == != < <= > >= NA offset cbind"
_CALLS = (*FUNCTION_NAMES, *_OPERATORS.split())
MAX_KNOTS = 6_000
BASES = ("polynomial", "b_spline", "cubic_spline")
# The kind of thing that each function must have learnt. Any other may have learnt an order.
_LEARNS = {
    "center": "shift",
    "scale": "shift",
    "poly": "polynomial",
    "ns": "b_spline",
    "bs": "b_spline",
    "cr": "cubic_spline",
    "cut": "intervals",
    "lump": "common_levels",
}
# pandas takes a zone such as "dateutil/..." for the path of a file.
_ZONE = re.compile(r"(?!dateutil)[\w+:-]+(/[\w+-]+)*")


def write_variable(variable: Variable, learnt: Learnt) -> Document:
    """Its name as typed, and its tree."""
    return {"name": variable.name, "expression": _write_node(variable.tree, learnt)}


def read_variable(entry: Entry, columns: Collection[str], learnt: Learnt) -> Variable:
    """A variable over some of `columns`. What its calls learnt is added to `learnt`."""
    read: dict[str, None] = {}

    def node(at: Entry, depth: int) -> Node:
        at.require(depth <= MAX_DEPTH + 2, "is nested too deeply")
        keys = dict(at.items())
        if "constant" in keys:
            return Constant(at["constant"].label())
        if "column" in keys:
            read[at["column"].choice(columns)] = None
            return Name(at["column"].text())
        function = at["call"].choice(_CALLS)
        given = tuple(node(each, depth + 1) for each in at["arguments"])
        named = tuple((key, node(each, depth + 1)) for key, each in at["named"].items())
        call = Call(function, given, named)
        if function in _LEARNS or at["learnt"].value is not None:
            learnt[call] = read_learnt(at["learnt"], [_LEARNS.get(function, "order")])
        return call

    tree = node(entry["expression"], 0)
    return Variable(entry["name"].text(), tree, tuple(read))


def _write_node(node: Node, learnt: Learnt) -> Document:
    if isinstance(node, Name):
        return {"column": node.column}
    if isinstance(node, Constant):
        return {"constant": write_label(node.value)}
    return {
        "call": node.function,
        "arguments": [_write_node(each, learnt) for each in node.given],
        "named": {key: _write_node(each, learnt) for key, each in node.named},
        "learnt": write_learnt(learnt[node]) if node in learnt else None,
    }


def write_learnt(state: object) -> Document:
    """What a call learnt in training."""
    match state:
        case Shift():
            return {"kind": "shift", "mean": state.mean, "spread": state.spread}
        case Order():
            return {"kind": "order", "levels": write_labels(state.levels)}
        case CommonLevels():
            levels = write_labels(state.levels)
            return {"kind": "common_levels", "levels": levels, "has_other": state.has_other}
        case Intervals():
            return {
                "kind": "intervals",
                "breaks": np.array(state.breaks, float),
                "labels": state.labels,
                "right": state.right,
                "include_lowest": state.include_lowest,
                "ordered": state.is_ordered,
            }
        case bases.Polynomial():
            recurrence = {"shifts": state.shifts, "norms": state.norms}
            return {"kind": "polynomial", "degree": state.width, **recurrence}
        case bases.BSpline():
            form = {"degree": state.degree, "intercept": state.intercept, "natural": state.natural}
            return {"kind": "b_spline", "knots": state.knots, **form}
    assert isinstance(state, bases.CubicRegressionSpline)
    return {"kind": "cubic_spline", "knots": state.knots, "means": state.means}


def read_learnt(
    entry: Entry, kinds: Collection[str]
) -> Shift | Order | CommonLevels | Intervals | bases.Basis:
    """What `write_learnt` wrote, which must be of one of these kinds."""
    match entry["kind"].choice(kinds):
        case "shift":
            return Shift(entry["mean"].real(), entry["spread"].real(np.nextafter(0, 1)))
        case "order":
            return Order(entry["levels"].levels())
        case "common_levels":
            return CommonLevels(entry["levels"].levels(), entry["has_other"].flag())
        case "intervals":
            breaks, labels = entry["breaks"].array("float64", None), entry["labels"]
            names = tuple(label.text() for label in labels)
            entry.require(len(breaks) > 1 and (breaks[1:] > breaks[:-1]).all(), "has bad breaks")
            labels.require(len(names) in (0, len(breaks) - 1), "does not match the breaks")
            flags = (entry[key].flag() for key in ("right", "include_lowest", "ordered"))
            return Intervals(tuple(breaks.tolist()), names, *flags)
    return read_basis(entry)


def read_basis(entry: Entry) -> bases.Basis:
    """A polynomial or a spline."""
    kind = entry["kind"].choice(BASES)
    if kind == "polynomial":
        degree = entry["degree"].whole(1, bases.MAX_BASIS_WIDTH)
        shifts, norms = entry["shifts"].reals(), entry["norms"].reals()
        fits = (len(shifts), len(norms)) in ((0, 0), (degree, degree + 1)) and all(norms)
        entry.require(fits, "has a recurrence that does not match its degree")
        return bases.Polynomial(degree, shifts, norms)
    knots = entry["knots"].reals()
    is_sound = 2 <= len(knots) <= MAX_KNOTS and knots[0] < knots[-1]
    entry.require(is_sound and list(knots) == sorted(knots), "has bad knots")
    if kind == "cubic_spline":
        means = entry["means"].reals()
        entry.require(len(means) in (0, len(knots)), "has means that do not match its knots")
        return bases.CubicRegressionSpline(knots, means)
    degree = entry["degree"].whole(1, bases.MAX_BASIS_WIDTH)
    return bases.BSpline(knots, degree, entry["intercept"].flag(), entry["natural"].flag())


def write_dates(dates: Dates) -> Document:
    """How a column becomes days."""
    written = {"zone": dates.zone, "durations": dates.are_durations}
    return written | {"order": dates.order} if dates.order else written


def read_dates(entry: Entry) -> Dates:
    """What `write_dates` wrote."""
    zone = entry["zone"].optional(Entry.text)
    entry.require(zone is None or _ZONE.fullmatch(zone), "has no time zone's name")
    order = entry["order"].choice(ORDERS) if "order" in entry.value else None
    dates = Dates(zone, entry["durations"].flag(), order)
    dates.clock(np.zeros(1))  # It fails for a zone that is unknown.
    return dates
