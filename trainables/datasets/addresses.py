"""Where the authors of the public datasets keep them."""

from trainables.data.downloads import Archive

RULSTM_LISTS = "https://raw.githubusercontent.com/fpv-iplab/rulstm/e648c7e/RULSTM/data"
RULSTM_FEATURES = "https://iplab.dmi.unict.it/sharing/rulstm/features"

_MSTCN = "https://zenodo.org/records/3625992/files/data.zip"
_MSTCN_PATHS = ("mapping.txt", "splits", "groundTruth", "features")
BREAKFAST_ARCHIVE = Archive(_MSTCN, _MSTCN_PATHS, inside="data/breakfast")
SALADS_ARCHIVE = Archive(_MSTCN, _MSTCN_PATHS, inside="data/50salads")
