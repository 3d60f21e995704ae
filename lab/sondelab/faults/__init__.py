"""The fault matrix: every probe meets every fault in every phase, each cell in a lab of its own."""

from .matrix import FAULTS, Cell, all_cells, find_cell
from .subjects import PHASES, SUBJECTS
from .trial import Result, run_cell

__all__ = ["FAULTS", "PHASES", "SUBJECTS", "Cell", "Result", "all_cells", "find_cell", "run_cell"]
