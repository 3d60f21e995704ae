"""sonde-abw --pairs 20 across the same paths as abw-accuracy."""

from .abw_accuracy import measure_paths
from .common import Settings


def run(settings: Settings) -> None:
    measure_paths(settings, ["--pairs", "20"], runs=5)
