import dataclasses
import hashlib
import io
import ssl
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import h5py
import numpy as np
import pytest
import trustme
from scipy.io import loadmat, savemat

from vkbench import datasets

SIGNALS = dict(zip(["u11", "z11", "u12", "z12"], np.random.default_rng(0).random((4, 500)), strict=True))


def zipped(content, member="DATAUNIF.MAT"):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr(member, content)
    return archive.getvalue()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A stand-in for `ced` served on loopback, with an empty cache and no other address in the catalogue."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(503 if served.requests <= served.failures else 200 if served.reply else 404)
            self.end_headers()
            self.wfile.write(served.reply)

        def log_message(self, *_):
            pass

    content = io.BytesIO()
    savemat(content, SIGNALS, format="4")
    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.content, served.reply, served.requests = content.getvalue(), zipped(content.getvalue()), 0
        served.failures = 0
        monkeypatch.setattr(datasets, "_PAUSES", (0, 0, 0))
        catalogue = {name: dataclasses.replace(entry, url=None) for name, entry in datasets.CATALOGUE.items()}
        catalogue["ced"] = dataclasses.replace(
            catalogue["ced"],
            url=f"http://127.0.0.1:{served.server_port}/ced.zip",
            sha256=hashlib.sha256(served.content).hexdigest(),
        )
        monkeypatch.setattr(datasets, "CATALOGUE", catalogue)
        monkeypatch.delenv("VKBENCH_DATA", raising=False)
        monkeypatch.setenv("VKBENCH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=served.serve_forever, args=(0.01,))
        thread.start()
        yield served
        served.shutdown()
        thread.join()


def test_the_default_is_labelled_as_simulated():
    train, test = datasets.load()
    assert (len(train), len(test), train.dt) == (400, 100, 0.02)
    assert "simulated" in train.label and "simulated" in test.label
    assert np.concatenate([train.y, test.y]).tolist() == datasets.load_whole().y.tolist()


def test_unknown_name():
    with pytest.raises(ValueError, match="Did you mean 'silverbox'"):
        datasets.load("Silverbox")


def test_a_download_is_cached_and_a_damaged_cache_is_replaced(server, tmp_path):
    assert datasets.available() == ("simulated-drive",)
    assert datasets.load("ced")[1].record(1).y.tolist() == SIGNALS["z12"][400:].tolist()
    datasets.load("ced")
    assert (server.requests, datasets.available()) == (1, ("simulated-drive", "ced"))
    (tmp_path / "cache" / "DATAUNIF.MAT").write_bytes(b"damaged")
    assert (len(datasets.load_whole("ced")), server.requests) == (1000, 2)


@pytest.mark.parametrize(
    ("reply", "message"),
    [(zipped(b"other"), "SHA-256"), (zipped(b"x", "other"), "no item"), (b"<html>", "zip"), (b"", "404")],
    ids=["wrong content", "wrong member", "no archive", "not found"],
)
def test_a_bad_download_is_not_kept(server, tmp_path, reply, message):
    server.reply = reply
    with pytest.raises(ValueError, match=f"{message}.*DATAUNIF.MAT.*VKBENCH_DATA"):
        datasets.load("ced")
    assert not list((tmp_path / "cache").iterdir())


def test_a_busy_server_is_asked_again_but_not_for_ever(server):
    server.failures = 6
    with pytest.raises(ValueError, match="503"):
        datasets.load("ced")
    assert (len(datasets.load_whole("ced")), server.requests) == (1000, 7)


def test_a_bad_certificate_passes_only_where_the_checksum_covers_every_byte(server):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("elsewhere.test").configure_cert(context)
    accept = server.socket.accept
    server.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), ("127.0.0.1", 0))
    entry = datasets.CATALOGUE["ced"]
    datasets.CATALOGUE["ced"] = entry = dataclasses.replace(entry, url=entry.url.replace("http:", "https:"))
    with pytest.raises(ValueError, match="certificate"):
        datasets.load("ced")
    datasets.CATALOGUE["ced"], server.reply = dataclasses.replace(entry, member=None), b"other"
    with pytest.raises(ValueError, match="SHA-256"):
        datasets.load("ced")
    server.reply = server.content
    assert len(datasets.load_whole("ced")) == 1000


def test_data_sets_in_several_files_without_a_checksum(server, tmp_path, monkeypatch):
    monkeypatch.setenv("VKBENCH_DATA", str(tmp_path))
    u, y = np.random.default_rng(0).random((2, 24841, 1))
    savemat(tmp_path / "DATA_EMPS.mat", {"vir": u, "qm": y})
    with pytest.raises(ValueError, match="Get DATA_EMPS.mat and DATA_EMPS_PULSES.mat from.*VKBENCH_DATA"):
        datasets.load("emps")
    savemat(tmp_path / "DATA_EMPS_PULSES.mat", {"vir": y, "qm": u})
    train, test = datasets.load("emps")
    assert train.y.tolist() == test.u.tolist() == y.ravel().tolist()
    savemat(tmp_path / "DATA_EMPS_PULSES.mat", {"vir": y[1:], "qm": u[1:]})
    with pytest.raises(ValueError, match="not the published file"):
        datasets.load("emps")

    with h5py.File(tmp_path / "train.h5", "w") as file:
        file.update({"multisine/u": u, "multisine/y": y})
    for name, signal in {"uval_multisine": y, "yval_multisine": u}.items():
        savemat(tmp_path / f"{name}.mat", {name: signal[:8192].T})
    train, test = datasets.load("bouc-wen")
    assert train.simulated and train.u[:8192].tolist() == test.y.tolist() == u[:8192, 0].tolist()


def test_offline_says_what_to_put_where(server):
    server.shutdown()
    server.server_close()
    for name, file in [("ced", "DATAUNIF.MAT"), ("dryer", "dryer.dat"), ("silverbox", "SNLS80mV.mat")]:
        with pytest.raises(ValueError, match=f"{file}.*VKBENCH_DATA"):
            datasets.load(name)


def test_the_users_folder_comes_first_and_is_verified(server, tmp_path, monkeypatch):
    monkeypatch.setenv("VKBENCH_DATA", str(tmp_path))
    (tmp_path / "DATAUNIF.MAT").write_bytes(server.content)
    assert len(datasets.load("ced")[0]) == 800
    (tmp_path / "DATAUNIF.MAT").write_bytes(b"other")
    with pytest.raises(ValueError, match="not the published file"):
        datasets.load("ced")
    assert server.requests == 0


def test_official_splits(measured):
    lengths = {
        "ced": ([400, 400], [100, 100]),
        "silverbox": ([65062], [21688, 40475, 32000]),
        "wiener-hammerstein": ([100000], [78800]),
        "cascaded-tanks": ([1024], [1024]),
        "emps": ([24841], [24841]),
        "bouc-wen": ([8392], [8192]),
        "steering-mirror": ([16384] * 18, [9192] * 9),
        "dryer": ([600], [400]),
        "exchanger": ([2400], [1600]),
        "winding": ([1500], [1000]),
    }
    assert datasets.available() == datasets.NAMES
    for name, expected in lengths.items():
        train, test = datasets.load(name)
        assert tuple([len(record.y) for record in part.records] for part in (train, test)) == expected
        assert len(datasets.describe(name).test_labels) == len(test.records) and train.simulated == (
            name == "bouc-wen"
        )
    with np.load(measured / "steering_mirror.npz") as arrays:
        scored = datasets.load("steering-mirror")[1].record(7).y[1000:]
        np.testing.assert_array_equal(scored, arrays["y_300mV_test"][:, :, 1, 1])
    validation = loadmat(measured / "dataBenchmark.mat")["yVal"].ravel()
    assert datasets.load("cascaded-tanks")[1].y.tolist() == validation.tolist()
