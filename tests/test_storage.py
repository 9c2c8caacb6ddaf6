import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
import torch

from fslviz.errors import FslvizError
from fslviz.storage import SEALED, replacing, write_json
from fslviz.tensor_files import load_tensors, save_tensors


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half of the n")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("file", "old")]


def test_damaged_and_newer_files_are_named(tmp_path):
    path = tmp_path / "t.safetensors"
    save_tensors(path, {"t": torch.ones(3)}, format_version=99)
    with pytest.raises(FslvizError, match="newer fslviz"):
        load_tensors(path)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(FslvizError, match="damaged"):
        load_tensors(path)


def test_a_sealed_process_stores_nothing(tmp_path):
    SEALED.set()
    try:
        with pytest.raises(FslvizError, match="Visitors cannot"):
            write_json(tmp_path / "made" / "file.json", {})
    finally:
        SEALED.clear()
    assert list(tmp_path.iterdir()) == []


def test_no_damaged_byte_goes_unnoticed(tmp_path):
    path = tmp_path / "t.safetensors"
    tensors = {
        "half": torch.arange(6).bfloat16().view(2, 3).T,
        "step": torch.tensor(7),
        "empty": torch.zeros(0, dtype=torch.float64),
    }
    save_tensors(path, tensors, val=[[10, 28.5]])
    torch.testing.assert_close(load_tensors(path)[0], tensors)
    whole = path.read_bytes()
    for place in range(len(whole)):
        for bit in (1, 2, 32):
            path.write_bytes(whole[:place] + bytes([whole[place] ^ bit]) + whole[place + 1 :])
            with pytest.raises(FslvizError):
                load_tensors(path)


def test_a_damaged_name_does_not_turn_the_checksum_off(tmp_path):
    path = tmp_path / "t.safetensors"
    save_tensors(path, {"t": torch.ones(3)})
    path.write_bytes(path.read_bytes().replace(b"checksum", b"checksun")[:-4] + bytes(4))
    with pytest.raises(FslvizError, match="damaged"):
        load_tensors(path)


WRITER = """
import pathlib, sys
from fslviz import storage
if sys.argv[2] == "named":  # as on a system that has no unnamed files
    storage._OPEN_FILES = pathlib.Path(sys.argv[1], "absent")
with storage.replacing(pathlib.Path(sys.argv[1], "out.csv")) as scratch:
    scratch.write_text("half")
    print(flush=True)
    input()
"""


@contextmanager
def killed_while_writing(folder, scratch):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, folder, scratch], **pipes) as writer:
        try:
            assert writer.stdout.readline()
            yield
        finally:
            writer.kill()


def test_a_kill_leaves_nothing_where_files_can_be_unnamed(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_RDWR))
    except (AttributeError, OSError):
        pytest.skip("needs O_TMPFILE")
    (tmp_path / "out.csv").write_text("old")
    with killed_while_writing(tmp_path, "unnamed"):
        pass
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_the_next_write_removes_a_dead_process_s_scratch_and_no_other_file(tmp_path, monkeypatch):
    own = {"film.part", f".{'a' * 32}.part", ".fslviz-notes.part"}
    for name in own:
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, 0))

    def left_after_a_write():
        write_json(tmp_path / "next.json", {})
        return {path.name for path in tmp_path.glob("*.part")}

    with killed_while_writing(tmp_path, "named"):
        (scratch,) = left_after_a_write() - own
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(socket, "gethostname", lambda: "another machine")
        assert left_after_a_write() == own | {scratch}
    assert left_after_a_write() == own


def test_a_new_file_has_the_usual_permissions(tmp_path):
    (tmp_path / "plain").touch()
    write_json(tmp_path / "ours", {})
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "plain").stat().st_mode
