"""Which kind of benchmark some flags and predictors ask for."""

from gograph.core.errors import GographError
from gograph.evaluation.benchmark import Benchmark
from gograph.evaluation.files import file_benchmark
from gograph.evaluation.predictors import ListPredictor, ModelPredictor, Predictor
from gograph.evaluation.request import Request
from gograph.evaluation.runs import dataset_benchmark
from gograph.metrics.protocols import Protocol

USAGE = "give either --run, or --predictions with --truth and --ontology or with --data"


def open_benchmark(request: Request, protocol: Protocol, predictors: list[Predictor]) -> Benchmark:
    """Runs are measured on their dataset, and so are any lists of predictions beside them."""
    models = [each for each in predictors if isinstance(each, ModelPredictor)]
    has_files = [bool(request.truth), request.ontology is not None]
    if not any(has_files) and (models or request.data is not None):
        return dataset_benchmark(request, protocol, models)
    if models:
        raise GographError(
            f"{models[0].name} is scored on its own dataset, and so are predictions beside it; "
            "leave out --truth and --ontology, or score the file that `gograph predict` writes"
        )
    if not all(has_files):
        raise GographError(USAGE)
    assert isinstance(predictors[0], ListPredictor)
    return file_benchmark(request, protocol, predictors[0])
