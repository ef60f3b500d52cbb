
from .couplings import coupling_matrix as coupling_matrix
from .comparisons import comparison as comparison
from .terms import diagrams as diagrams
from .explorer.page import explorer_page as explorer_page
from .leaves import foliations as foliations
from .leaves import paths as paths
from .leaves import pythagoras as pythagoras
from .splitting import mean_field as mean_field
from .style import METHOD_COLOURS as METHOD_COLOURS
