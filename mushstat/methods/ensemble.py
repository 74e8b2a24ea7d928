"""The ensemble: three methods whose errors differ, so that their blend beats each."""

from mushstat.methods.blend import blend_of
from mushstat.methods.linear.elastic_net import ELASTIC_NET
from mushstat.methods.trees.boost import BOOST
from mushstat.methods.trees.forest import FOREST

ENSEMBLE = blend_of("ensemble", ELASTIC_NET, FOREST, BOOST)
