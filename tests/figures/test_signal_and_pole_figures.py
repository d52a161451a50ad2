import numpy as np
import pytest

import vkbench as vk
from vkbench.figures.poles import error_surface, search_progress, unit_circle
from vkbench.figures.time_series import comparison

TRAIN, TEST = vk.datasets.load()
BASIS = vk.Kautz(0.9, -0.6, 6)


def named(figure, start):
    return [trace for trace in figure.data if (trace.name or "").startswith(start)]


def shaded(figure):
    return [(shape.x0, shape.x1) for shape in figure.layout.shapes if shape.type == "rect"]


def test_a_figure_has_our_look_and_none_of_plotly_s():
    layout = vk.figures.unit_circle(vk.Kautz(0.9, -0.7, 2)).layout.template.layout
    assert layout.font.color == "#222222" and layout.hovermode is None


def test_signals_show_each_record_and_input_with_the_held_out_parts_shaded():
    rng = np.random.default_rng(0)
    records = [(rng.normal(size=(n, 2)), rng.normal(size=n)) for n in (50, 100)]
    data = vk.Data.from_records(records, input_names=["</script><b>x", "%{y}"], name="$a$", simulated=True)
    figure = vk.figures.signals(*data.split(0.8))
    assert shaded(figure) == [(39.5, 49.5), (129.5, 149.5)]
    for row, whole in enumerate([data.y, *data.u.T]):
        x, y = (
            np.concatenate([trace[axis] for trace in figure.data[2 * row : 2 * row + 2]]) for axis in "xy"
        )
        np.testing.assert_array_equal(y[np.argsort(x)][:150], whole)
    words = figure.layout.title.text + "".join(note.text for note in figure.layout.annotations)
    assert "(simulated)" in words and not any(markup in words for markup in ("<b>", "%{", "$"))


def test_a_long_record_is_thinned_but_keeps_its_spike():
    y = np.zeros(300_000)
    y[123_457] = 9.0
    output = vk.figures.signals(vk.Data(np.arange(len(y)), y)).data[0]
    assert len(output.y) <= 2600 and output.x[np.argmax(output.y)] == 123_457


@pytest.mark.parametrize(
    ("options", "scoring"), [({"warmup": 10},) * 2, ({"continued": True}, {"after": TRAIN})]
)
def test_comparison_draws_and_labels_the_free_run(options, scoring):
    model = vk.fit(TRAIN, BASIS)
    figure = comparison(model, TRAIN, TEST, **options)
    (held_out,) = named(figure, "held-out")
    np.testing.assert_array_equal(held_out.y, model.simulate_records(TEST, **scoring)[0])
    assert f"free-run MSE {model.score(TEST, **scoring).mse:.3g}" in held_out.name
    assert shaded(figure) == [pytest.approx((7.99, 9.99))]


def test_the_test_run_lies_in_a_band_of_twice_the_expected_error():
    model, louder = vk.fit(TRAIN, BASIS), TEST.with_records([(2 * TEST.u, TEST.y)])
    figure = comparison(model, TRAIN, louder)
    (run,), (band,) = named(figure, "held-out"), named(figure, "± 2")
    expected = model.expected_error(louder.u, louder.y[: model.warmup])
    np.testing.assert_allclose(band.y, np.append(run.y - 2 * expected, (run.y + 2 * expected)[::-1]))
    assert f"RMSE {model.score(louder).rmse:.3g}" in run.name


def test_each_of_several_outputs_has_a_panel_with_its_errors():
    data = vk.Data(TRAIN.u, np.c_[TRAIN.y, -50 * TRAIN.y], output_names=["T1", "T2"], simulated=True)
    train, test = data.split(0.8)
    model = vk.fit(train, BASIS)
    figure = comparison(model, train, test, 10)
    for column, held_out in enumerate(named(figure, "model, held out")):
        np.testing.assert_array_equal(held_out.y, model.simulate(test.u, test.y[:10])[:, column])
    assert (
        f"test: free-run RMSE {model.score(test, 10).outputs['T2'].rmse:.3g}"
        in figure.layout.annotations[1].text
    )
    assert [note.text for note in vk.figures.signals(data).layout.annotations][1:] == [
        "output: T2",
        "input: u",
    ]


def test_an_output_that_blows_up_does_not_flatten_the_data():
    figure = comparison(vk.fit(TRAIN, BASIS.resized(20), plain=True), TRAIN, TEST, continued=True)
    assert np.ptp(named(figure, "held-out")[0].y) > 20 * np.ptp(TRAIN.y)
    assert np.ptp(figure.layout.yaxis.range) < 3 * np.ptp(TRAIN.y)


def test_error_surface_has_log_colours_the_boundary_hatching_and_the_path():
    surface = vk.surface(
        TRAIN, 12, b=np.linspace(-0.9, 0.9, 7), c=np.linspace(-0.9, -0.05, 5), criterion="mse"
    )
    found = vk.search(TRAIN, 6, method="lm", start=(0.8, -0.7), criterion="mse")
    figure = error_surface(surface, paths={"lm": found.trace}, mark=found.basis)
    cells = figure.data[0]
    np.testing.assert_allclose(10**cells.z, surface.values)
    np.testing.assert_allclose(10 ** np.array(cells.colorbar.tickvals), np.double(cells.colorbar.ticktext))
    boundary = named(figure, "poles are complex")[0]
    np.testing.assert_allclose(boundary.x**2 * (1 - boundary.y) ** 2 + 4 * boundary.y, 0, atol=1e-12)
    assert 0 < surface.ill_conditioned.sum() == np.isnan(named(figure, "ill")[0].x).sum()
    path = named(figure, "lm")[-1]
    assert (path.x[-1], path.y[-1]) == (found.basis.b, found.basis.c)
    np.testing.assert_array_equal(named(search_progress(found), "λ")[0].y, found.trace.damping)


def test_a_surface_of_one_cell_draws_and_other_things_are_refused():
    assert error_surface(vk.surface(TRAIN, 2, b=[0.5], c=[-0.5])).data[0].z.shape == (1, 1)
    with pytest.raises(ValueError, match="vk.surface"):
        error_surface(TRAIN)


def test_unit_circle_shows_the_roots_of_the_denominator():
    poles = unit_circle(BASIS).data[0]
    roots = np.roots([1, BASIS.b * (BASIS.c - 1), -BASIS.c])
    np.testing.assert_allclose(np.sort(poles.x + 1j * poles.y), np.sort(roots))
