"""Looking inside the driver over the real adb and adbd."""

from clprobe import trace
from clprobe.target.board import Board
from tests.integration.inside.test_figures import PLANTED, assert_matches_ledger


def test_planted_costs_are_found_on_a_board_and_named_from_its_libraries(
    bench, client, monkeypatch
):
    fetched, fetch = [], Board.fetch

    def watched_fetch(board, remote, *rest):
        fetched.append(remote.rpartition("/")[2])
        return fetch(board, remote, *rest)

    monkeypatch.setattr(Board, "fetch", watched_fetch)
    serial = bench.plug_in_adreno(ledger=(ledger := bench.folder / "ledger"), **PLANTED)
    result = trace([client, "kernels=20", "frames=300"], serial=serial, stacks=True)
    assert_matches_ledger(result, ledger)
    assert fetched.count("libknown.so") == 1
    bench.assert_left_clean()
