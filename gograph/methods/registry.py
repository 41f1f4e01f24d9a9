"""Every method, by the name that config files use. A method is imported only when asked for."""

from pkgutil import resolve_name

from gograph.core.errors import unknown
from gograph.methods.base import Method

METHODS = {
    "naive": "gograph.methods.naive:Naive",
    "deepgraphgo": "gograph.methods.deepgraphgo.method:DeepGraphGO",
    "blast": "gograph.methods.knn:Blast",
    "blast-knn": "gograph.methods.knn:BlastKNN",
    "net-knn": "gograph.methods.knn:NetKNN",
    "logistic": "gograph.methods.logistic.method:Logistic",
    "genemania": "gograph.methods.genemania:GeneMANIA",
    "deepgoplus": "gograph.methods.sequence.deepgoplus:DeepGOPlus",
    "ranker": "gograph.methods.ranker:Ranker",
    "deepgoa": "gograph.methods.sequence.deepgoa:DeepGOA",
    "deepgocnn": "gograph.methods.sequence.deepgocnn:DeepGOCNN",
    "best": "gograph.methods.best.method:Best",
    "profile": "gograph.methods.best.profile:Profile",
}


def method_class(name: str) -> type[Method]:
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    found: type[Method] = resolve_name(METHODS[name])
    return found
