
from .couplings import coupling_matrix as coupling_matrix
from .comparisons import comparison as comparison
from .terms import diagrams as diagrams
