import io

import joblib
import numpy as np
import xxhash

from forestcli.model.dump import dump


def test_the_bytes_are_those_of_joblib(tmp_path):
    rng = np.random.default_rng(0)
    arrays = {str(n): rng.integers(9, size=n, dtype=np.uint8) for n in range(20)}
    arrays |= {"long": rng.random((600_000, 2)), "none": np.empty((0, 2), np.int64)}
    contents, theirs = {"header": "x" * 100_000, "arrays": arrays}, io.BytesIO()
    joblib.dump(contents, theirs, protocol=4)
    with open(tmp_path / "ours", "wb") as file:
        checksum = dump(contents, file)
    assert (tmp_path / "ours").read_bytes() == theirs.getvalue()
    assert checksum == xxhash.xxh3_128_hexdigest(theirs.getvalue())
