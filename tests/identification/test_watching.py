from types import SimpleNamespace

from vkbench.identification import watching
from vkbench.systems.system import Structure


def test_the_first_reports_come_at_once_and_slow_ones_take_a_sixth_of_a_long_search(monkeypatch):
    clock, reported = SimpleNamespace(now=0.0), []
    monkeypatch.setattr(watching, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def ever_better():
        return [(SimpleNamespace(system=SimpleNamespace(structure=Structure.WIENER), found=clock.now), (0,))]

    def report():
        reported.append(batch)
        clock.now += 0.25

    watcher = watching.Watcher(SimpleNamespace(best_candidates=ever_better), report)
    for batch in range(1000):  # noqa: B007
        clock.now += 0.1
        watcher()
    assert reported[:3] == [0, 1, 2] and reported[-1] > 980
    assert 0.16 < 0.25 * len(reported) / clock.now < 0.175
