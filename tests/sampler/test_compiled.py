import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from adapsne import compiled

MODULE = """
from adapsne.compiled import kernel

@kernel
def double(x):
    return 2 * x
"""


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("remains", [b"", bytes(100)])
def test_a_cache_that_a_power_cut_tore_is_made_again(tmp_path, monkeypatch, suffix, remains):
    monkeypatch.setattr(compiled, "_kernels", [])
    (source := tmp_path / "doubling.py").write_text(MODULE)
    runpy.run_path(str(source))["double"](1)
    [cached] = tmp_path.rglob(f"*.{suffix}")
    cached.write_bytes(remains)
    double, doubled = runpy.run_path(str(source))["double"], []
    compiled.despite_torn_cache(lambda: doubled.append(double(21)))
    assert doubled == [42]
    assert cached.read_bytes() != remains


def test_a_kernel_is_compiled_anew_when_a_piece_in_another_file_changes(tmp_path):
    shutil.copy(Path(compiled.__file__), tmp_path)
    (tmp_path / "whole.py").write_text(
        "from compiled import is_compiled, kernel\nfrom piece import value\n\n@kernel\ndef whole():\n"
        "    return value()\n\nprint(is_compiled(), whole())"
    )

    def output_with(value):
        (tmp_path / "piece.py").write_text(f"from compiled import inlined\n@inlined\ndef value():\n    return {value}")
        return subprocess.check_output([sys.executable, "-B", "whole.py"], cwd=tmp_path, text=True).strip()

    assert [output_with(value) for value in (1, 1, 200)] == ["False 1", "True 1", "False 200"]
