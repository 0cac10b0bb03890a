import gzip
from pathlib import Path

import numpy as np
import pytest

import exact_relu as xr
from exact_relu.formats import files

pytestmark = pytest.mark.usefixtures("samples")


@pytest.mark.parametrize(
    "job",
    [
        "property abs.onnx far.vnnlib",
        "values abs.json data.csv",
        "values abs.npz data.npy",
        "info abs.bits",
        "system leak.toml --eps 1",
        "check cert.json",
    ],
)
def test_a_packed_file_means_what_it_holds(certify, job):
    net = xr.load("abs.json")
    for name in ("abs.onnx", "abs.npz", "abs.bits"):
        xr.save(net, name)
    xr.prove_range(net, (0, 1)).save("cert.json")
    np.save("data.npy", [[-2, 2]])
    plain = certify(*job.split(), "--json")
    for path in list(Path().iterdir()):
        Path(f"{path}.GZ").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    packed = certify(*(f"{word}.GZ" if "." in word else word for word in job.split()), "--json")
    assert (packed.status, packed.out.replace(".GZ", "")) == (0, plain.out)


def test_a_file_named_gz_is_written_packed():
    result = xr.prove_range(xr.load("abs.json"), (0, 1))
    result.save("cert.json.gz")
    assert gzip.decompress(Path("cert.json.gz").read_bytes()) == result.certificate.data


def test_a_damaged_archive_is_refused(certify):
    plain = Path("data.csv").read_bytes()
    whole = gzip.compress(plain)
    wrong_sum, wrong_block = whole[:-8] + bytes(8), whole[:10] + b"\xff" + whole[11:]
    for data in (plain, whole[:-4], whole[:15], wrong_sum, wrong_block, whole + b"1,2\n"):
        Path("data.csv.gz").write_bytes(data)
        outcome = certify("values", "abs.json", "data.csv.gz")
        assert (outcome.status, outcome.err.count("\n")) == (2, 1)
        assert "data.csv.gz: this is not a whole gzip file" in outcome.err


def test_the_size_limit_is_on_what_is_unpacked(monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    Path("full.gz").write_bytes(gzip.compress(bytes(1000)))
    Path("over.gz").write_bytes(gzip.compress(bytes(1001)))
    assert files.read_bytes("full.gz") == bytes(1000)
    with pytest.raises(xr.InputError, match="limit"):
        files.read_bytes("over.gz")
