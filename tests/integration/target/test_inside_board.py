"""Looking inside the driver over the real adb and adbd."""

import os
import zipfile

from clprobe import trace
from clprobe.target.board import Board
from clprobe.target.libraries import library_fetcher


def test_ioctls_are_counted_on_a_board_and_stacks_named_from_its_libraries(
    bench, client, monkeypatch
):
    fetched, fetch = [], Board.fetch

    def watched_fetch(board, remote, *rest):
        fetched.append(remote.rpartition("/")[2])
        return fetch(board, remote, *rest)

    monkeypatch.setattr(Board, "fetch", watched_fetch)
    serial = bench.plug_in_adreno(user_us=600, ioctls=3, kernel_us=1000)
    result = trace([client, "kernels=20", "frames=25"], serial=serial, stacks=True)
    assert [each.name for each in result.cases[0].ioctls] == ["IOCTL_KGSL_GPU_COMMAND"]
    assert max(result.stacks, key=result.stacks.get).endswith(";known_user_work (libknown.so)")
    assert fetched.count("libknown.so") == 1
    bench.assert_left_clean()


def test_a_library_is_found_inside_an_apk_and_under_the_board_s_home(bench):
    with zipfile.ZipFile(bench.folder / "base.apk", "w") as apk:
        apk.writestr("lib/arm64-v8a/libMNN.so", "code")
    board = Board(bench.plug_in())
    folder = "~/" + os.path.relpath(bench.folder, board.shell("echo $HOME").strip())
    with library_fetcher(board) as fetch:
        assert fetch(f"{folder}/base.apk!/lib/arm64-v8a/libMNN.so").read_text() == "code"
        assert fetch(f"{folder}/base.apk!/lib/arm64-v8a/libother.so") is None
        assert fetch(f"{folder}/other.apk!/lib/arm64-v8a/libMNN.so") is None
