"""What `prepare --download` can fetch into a data folder."""

from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    url: str
    path: str
    """Its place in the data folder."""


@dataclass(frozen=True)
class Archive:
    """A zip, of which some files and folders are wanted."""

    url: str
    paths: tuple[str, ...]
    """Their places in the data folder, and in the archive below `inside`."""
    inside: str = ""
    """The archive's folder that holds them. Any further folders around it are ignored."""


Download = File | Archive
