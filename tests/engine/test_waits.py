"""The predicting wait, on invented time."""

from types import SimpleNamespace

from clprobe.engine.python import waits


def test_predict_sleeps_through_steady_frames_and_recovers_when_they_get_faster(monkeypatch):
    now, naps = [0.0], []

    def sleep(seconds):
        now[0] += seconds
        naps.append(seconds)

    monkeypatch.setattr(waits, "time", SimpleNamespace(perf_counter=lambda: now[0], sleep=sleep))
    history = waits.new_history()

    class Event(float):
        command_execution_status = property(lambda end: int(now[0] < end))

    def frame(length):
        end = now[0] + length
        naps.clear()
        waits.predict(Event(end), history)
        return now[0] - end

    lateness = [frame(0.048) for _ in range(5)]
    assert max(lateness) <= 0.001
    assert len(naps) < 20  # plain polling takes 60
    assert frame(0.010) > 0.030
    assert max(frame(0.010) for _ in range(5)) <= 0.001
