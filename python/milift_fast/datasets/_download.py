"""Where the public files live, and their checksums."""

import sys
from os import PathLike
from pathlib import Path
from typing import NamedTuple

Location = str | PathLike[str]


class Remote(NamedTuple):
    name: str
    checksum: str
    addresses: tuple[str, ...]


_CRITEO = "criteo-research-uplift-v2.1.csv.gz"
_KDD98 = "https://kdd.ics.uci.edu/databases/kddcup98/epsilon_mirror"

REMOTES = {
    "criteo": Remote(
        _CRITEO,
        "sha256:2716e1bf0fd157a93b5bf86924d9088419dfbac2022c6cd90030220634f616dc",
        (
            f"https://huggingface.co/datasets/criteo/criteo-uplift/resolve/main/{_CRITEO}",
            f"https://github.com/jszymon/uplift_sklearn_data/releases/download/Criteo/{_CRITEO}",
        ),
    ),
    "lenta": Remote(
        "lenta_dataset.csv.gz",
        "md5:6ab28ff0989ed8b8647f530e2e86452f",
        ("https://sklift.s3.eu-west-2.amazonaws.com/lenta_dataset.csv.gz",),
    ),
    "hillstrom": Remote(
        "hillstrom.csv",
        "sha256:0e5893329d8b93cefecc571777672028290ab69865718020c78c7284f291aece",
        (
            "http://www.minethatdata.com/"
            "Kevin_Hillstrom_MineThatData_E-MailAnalytics_DataMiningChallenge_2008.03.20.csv",
        ),
    ),
    "kdd98 learning": Remote(
        "cup98lrn.zip",
        "sha256:9517071741c689cf9a27aad4a84d453dc9675d2b2981f90d16a776457daf15bf",
        (f"{_KDD98}/cup98lrn.zip",),
    ),
    "kdd98 test": Remote(
        "cup98val.zip",
        "sha256:3112e81cc1d830a534078e65b93067805b199848a35fd41db32f1a4286dbab96",
        (f"{_KDD98}/cup98val.zip",),
    ),
    "kdd98 targets": Remote(
        "valtargt.txt",
        "sha256:6d2051306c319fa0771bbc3758ad4fde3f521dee58898927629d2a7dc9b09c4c",
        (f"{_KDD98}/valtargt.txt",),
    ),
}


def local_file(key: str, path: Location | None, cache: Location | None) -> Path:
    """`path` if given; otherwise the cached file, which is downloaded if absent or altered."""
    if path is not None:
        return Path(path).expanduser()
    import pooch

    remote = REMOTES[key]
    failures = []
    folder = Path(cache or pooch.os_cache("milift_fast")).expanduser()
    for address in remote.addresses:
        download = pooch.HTTPDownloader(progressbar=sys.stderr.isatty())
        try:
            return Path(
                pooch.retrieve(address, remote.checksum, remote.name, folder, downloader=download)
            )
        except OSError as error:
            failures.append(f"{address}: {error}")
        except ValueError:
            failures.append(f"{address} sent a file with the wrong checksum")
    raise OSError(
        f"could not download {remote.name} ({'; '.join(failures)}); "
        "get it another way and pass its path"
    )
