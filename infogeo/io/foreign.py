"""Formats that are not read, each with its name and a way in."""

import re
from pathlib import Path

from infogeo.errors import InputError

_REFUSAL = "This is {}; that format is not read. {}"
_through = "Save the table as CSV, or in Python use `as_samples({})`.".format
_ARFF = "an ARFF file", _through("scipy.io.arff.loadarff(path)[0]")
_MATRIX_MARKET = "a Matrix Market file", "In Python, pass `scipy.io.mmread(path)` to Ising or as_samples."
_ALIGNMENT = "Save the alignment as FASTA."
_SAMPLES = {
    ".xlsx .xls .ods": ("a spreadsheet", _through("pandas.read_excel(path)")),
    ".parquet": ("a Parquet file", _through("pandas.read_parquet(path)")),
    ".feather .arrow": ("an Arrow file", _through("pandas.read_feather(path)")),
    ".sav": ("an SPSS file", _through("pandas.read_spss(path)")),
    ".dta": ("a Stata file", _through("pandas.read_stata(path)")),
    ".sas7bdat .xpt": ("a SAS file", _through("pandas.read_sas(path)")),
    ".json": ("a JSON file", _through("pandas.read_json(path)")),
    ".jsonl": ("a JSON Lines file", _through("pandas.read_json(path, lines=True)")),
    ".arff": _ARFF,
    ".fastq .fq": ("a FASTQ file", "Align the reads, and save them as FASTA."),
    ".rds .rdata .rda": ("an R data file", "In R, save the table with write.csv."),
    ".h5 .hdf5 .nwb": ("an HDF5 file", "Load the array with h5py, and pass it to as_samples."),
    ".pkl .pickle": ("a pickle, which can run code", "Load it if you trust it, and pass it to as_samples."),
    ".p": (
        "a file of moments as ACE writes them, or a pickle",
        "For the moments of n spins, use `p = numpy.loadtxt(path); n = int((2 * len(p)) ** 0.5); "
        "fit(Moments.from_binary(p[:n], scipy.spatial.distance.squareform(p[n:])))`.",
    ),
}
_MODELS = {
    ".mtx": _MATRIX_MARKET,
    ".bif .xmlbif .net .xdsl": ("a Bayesian network in another format", "Save it as UAI."),
    ".graphml": ("a GraphML file", "In Python use `Ising(networkx.read_graphml(path))`."),
    ".gml": ("a GML file", "In Python use `Ising(networkx.read_gml(path))`."),
    ".xlsx .xls .ods": ("a spreadsheet", "Save the sheet as CSV."),
}
_PACKED = {".gz .bz2 .xz .zst .zip .tar .tgz": ("a compressed file", "Unpack it first.")}
_OPENINGS = {
    re.compile(r"(?:\s*+%.*+)*+\s*+@relation\b", re.IGNORECASE): _ARFF,
    re.compile(r"# STOCKHOLM"): ("a Stockholm alignment", _ALIGNMENT),
    re.compile(r"CLUSTAL\b"): ("a Clustal alignment", _ALIGNMENT),
    re.compile(r"#NEXUS", re.IGNORECASE): ("a NEXUS file", _ALIGNMENT),
    re.compile(r" *\d+ +\d+ *\n\S+ +[A-Z\-]{4}"): ("a PHYLIP alignment", _ALIGNMENT),
    re.compile(r"##fileformat=VCF"): ("a VCF file", "Save the genotypes as CSV, with a sample in each row."),
    re.compile(r"%%MatrixMarket"): _MATRIX_MARKET,
    re.compile(r"(?:c\b.*+\s*+)*+p qubo"): (
        "a QUBO file, which holds the energy of 0/1 units",
        "Pass its weights, negated, to Ising.from_binary as {(i, j): weight}.",
    ),
}


def refuse_suffix(path: Path, model: bool) -> None:
    """Refuse a file of samples, or a model, whose name shows a format that is not read."""
    for suffixes, found in ((_MODELS if model else _SAMPLES) | _PACKED).items():
        if path.suffix.lower() in suffixes.split():
            raise InputError(_REFUSAL.format(*found))


def refuse_opening(text: str) -> None:
    """Refuse a text whose first lines show a format that is not read."""
    for opening, found in _OPENINGS.items():
        if opening.match(text):
            raise InputError(_REFUSAL.format(*found))
