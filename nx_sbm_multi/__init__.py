"""Communities from several snapshots of one network."""

from nx_sbm_multi.average import average_adjacency
from nx_sbm_multi.comparison import Comparison, compare
from nx_sbm_multi.container import Snapshots
from nx_sbm_multi.files import read_snapshots
from nx_sbm_multi.generators import sample_snapshots
from nx_sbm_multi.metrics import error_rate
from nx_sbm_multi.overlapping import overlapping_communities
from nx_sbm_multi.partition import fit, spectral_partition
from nx_sbm_multi.results import Fit, NoStructureWarning, Timeline
from nx_sbm_multi.tracking import Stream, track
lazy from nx_sbm_multi import plot, theory

__all__ = [
    "Comparison",
    "Fit",
    "NoStructureWarning",
    "Snapshots",
    "Stream",
    "Timeline",
    "average_adjacency",
    "compare",
    "error_rate",
    "fit",
    "overlapping_communities",
    "plot",
    "read_snapshots",
    "sample_snapshots",
    "spectral_partition",
    "theory",
    "track",
]
