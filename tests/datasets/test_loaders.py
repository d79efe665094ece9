import gzip
import hashlib
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from milift_fast import datasets
from milift_fast._io import read_table
from milift_fast.datasets import _download

# Invented rows, in the layout of each public file.
LENTA = "age,gender,group,spend,response_att\n47,Ж,test,,0\n,М,control,12.5,1\n30,,test,3,1\n"  # noqa: RUF001
KDD98_LEARNING = "ZIP,AGE,CONTROLN,TARGET_B,TARGET_D\n00123,60,7,0,0\n61081, ,9,1,12.5\n"
KDD98_TEST = "ZIP,AGE,CONTROLN\n00123,60,7\n61081-,41,9\n"
KDD98_TARGETS = "CONTROLN,TARGET_B,TARGET_D\n9,1,20\n7,0,0\n"


@pytest.fixture
def serve(monkeypatch):
    """Points every download at a loopback server. `serve(key, content)` gives it a file."""
    files, requests = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200 if self.path in files else 404)
            self.send_header("Content-Length", str(len(files.get(self.path, b""))))
            self.end_headers()
            self.wfile.write(files.get(self.path, b""))

        def log_message(self, *_):
            pass

    def add(key, content, checksum_of=None):
        name = originals[key].name
        files[f"/{name}"] = content
        checksum = hashlib.sha256(checksum_of or content).hexdigest()
        addresses = (f"http://127.0.0.1:{server.server_port}/{path}" for path in ("dead", name))
        _download.REMOTES[key] = _download.Remote(name, checksum, tuple(addresses))
        return requests

    originals = _download.REMOTES
    monkeypatch.setattr(_download, "REMOTES", {})
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield add
        server.shutdown()


def test_a_file_downloads_once_from_the_first_address_that_works(serve, tmp_path):
    requests = serve("lenta", gzip.compress(LENTA.encode()))
    for _ in range(2):
        data = datasets.load_lenta(cache=tmp_path)
    assert requests == ["/dead", "/lenta_dataset.csv.gz"]
    assert (data.y.tolist(), data.treatment.tolist()) == ([0, 1, 1], [1, 0, 1])
    assert list(data.X) == ["age", "gender", "spend"]
    assert data.X["gender"][0] == "Ж"
    np.testing.assert_array_equal(data.X["spend"], [np.nan, 12.5, 3])


def test_a_wrong_checksum_is_refused_and_not_kept(serve, tmp_path):
    serve("hillstrom", b"altered", checksum_of=b"original")
    with pytest.raises(OSError, match=r"wrong checksum.*pass its path"):
        datasets.load_hillstrom(cache=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_terminal_sees_progress(serve, tmp_path, capsys, monkeypatch):
    serve("lenta", gzip.compress(LENTA.encode()))
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    datasets.load_lenta(cache=tmp_path)
    assert "100%" in capsys.readouterr().err


def test_kdd98(serve, tmp_path):
    for part, text in (("learning", KDD98_LEARNING), ("test", KDD98_TEST)):
        with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
            archive.writestr("cup98.txt", text)
        serve(f"kdd98 {part}", (tmp_path / "archive.zip").read_bytes())
    serve("kdd98 targets", KDD98_TARGETS.encode())
    learning, test = (
        datasets.load_kdd98(part=part, cache=tmp_path) for part in ("learning", "test")
    )
    assert list(learning.X) == list(test.X) == ["ZIP", "AGE"]
    assert learning.X["ZIP"].tolist() == ["00123", "61081"]
    assert (learning.amount.tolist(), test.amount.tolist()) == ([0, 12.5], [0, 20])
    (tmp_path / "few.txt").write_text(KDD98_TARGETS.replace("7,", "8,"))
    with pytest.raises(ValueError, match="one row for each CONTROLN"):
        datasets.load_kdd98(part="test", targets=tmp_path / "few.txt", cache=tmp_path)


def test_real_files(data_file):
    hillstrom = datasets.load_hillstrom(data_file("hillstrom.csv.gz"))
    assert (hillstrom.X.shape, hillstrom.treatment.sum()) == ((42_693, 8), 21_387)
    spend = datasets.load_hillstrom(data_file("hillstrom.csv.gz"), campaign="mens", outcome="spend")
    assert (spend.treatment.sum(), spend.y.max()) == (21_307, 499)
    criteo = datasets.load_criteo(data_file("criteo_sample.csv.gz"))
    assert criteo.X.shape == (10_000, 12)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "An export\n" + text,
        lambda text: text.replace("\n", "\n\n") + ",,,,\n",
        lambda text: text.replace("group", " Group "),
    ],
)
def test_files_as_people_save_them(tmp_path, resave):
    (tmp_path / "clean.csv").write_text(LENTA, "utf-8")
    (tmp_path / "it's [1].csv").write_bytes(resave(LENTA).encode())
    clean, resaved = (
        datasets.load_lenta(tmp_path / name) for name in ("clean.csv", "it's [1].csv")
    )
    assert resaved.X.equals(clean.X)
    assert resaved.treatment.tolist() == clean.treatment.tolist()


def test_types_come_from_the_whole_file(tmp_path):
    (tmp_path / "late.csv").write_text('"a""b",arm\n' + "1,None\n" * 100_000 + "1.5,NA\n")
    table = read_table(tmp_path / "late.csv", rest=True)
    assert table.iloc[-1].to_dict() == {'a"b': 1.5, "arm": "NA"}
