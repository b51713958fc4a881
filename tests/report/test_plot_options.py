"""The options that every plot shares: the user's axes, size, labels and style."""

import io
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import matplotlib.style
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import underlearn as ul
from underlearn.report.style import Look, label, paper_style

STORED = Path(__file__).parents[1] / "store/format-1"
PLOTS = [
    *(("simulation", what) for what in ("regret", "subsidies", "risks", "beliefs", "hires")),
    ("trace", "learning"),
    ("sweep", "under_hired"),
    ("design", "frontier"),
    ("audit", "hires"),
    ("advice", "candidates"),
    ("backtest", "gains"),
    ("backtest", "curves"),
    ("frontier", "frontier"),
    ("solution", "diagram"),
    ("problem-sweep", "rules"),
]


@pytest.fixture(scope="module")
def result():
    scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64, "rounds": 100})
    return ul.simulate(scenario.with_changes(mechanisms={"_$free$": ul.LaissezFaire(), "ucb": ul.UCB()}))


def pixels(figure):
    (canvas := FigureCanvasAgg(figure)).draw()
    return np.asarray(canvas.buffer_rgba())


def assert_nothing_is_clipped(figure):
    drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
    assert page.contains(*drawn.p0)
    assert page.contains(*drawn.p1)


def words(figure):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(stream := io.BytesIO(), format="svg")
    return {
        "".join(node.itertext()) for node in ElementTree.fromstring(stream.getvalue()).findall(".//{*}text")
    }


@pytest.mark.parametrize(("kind", "what"), PLOTS)
def test_one_grey_column_holds_the_whole_figure(kind, what):
    figure = ul.plot(ul.load(STORED / kind), what, size=3.3, greyscale=True)
    image = pixels(figure)
    assert figure.get_figwidth() == 3.3
    assert np.ptp(image[..., :3], axis=-1).max() == 0
    assert_nothing_is_clipped(figure)


@pytest.mark.parametrize(("kind", "what"), PLOTS)
def test_a_plot_keeps_to_the_users_subplot(kind, what):
    figure = Figure()
    other, given = figure.subplots(1, 2)
    assert ul.plot(ul.load(STORED / kind), what, ax=given, xlabel="across") is figure
    assert given.has_data()
    assert not other.has_data()
    assert not figure.legends + figure.texts
    assert all(axes.get_position().x0 > other.get_position().x1 for axes in figure.axes[1:])
    assert {axes.get_xlabel() for axes in figure.axes} == {"", "across"}


def test_each_panel_takes_its_own_axes(result):
    axes = Figure().subplots(2, 1)
    ul.plot(result, "hires", ax=axes, legend=False, labels={"minority": "$g = 2$"})
    assert [panel.get_title() for panel in axes] == ["majority", "$g = 2$"]
    assert not axes[0].get_legend()


def test_a_legend_refits_when_the_figure_is_narrowed(result):
    figure = ul.plot(result, "hires", labels={"ucb": "Upper confidence bounds"})
    figure.set_size_inches(3.3, 3)
    pixels(figure)
    assert_nothing_is_clipped(figure)


@pytest.mark.parametrize("layout", ["constrained", None])
@pytest.mark.parametrize(("kind", "what"), [("design", "frontier"), ("simulation", "hires")])
def test_a_legend_that_would_hide_small_axes_goes_above_them(kind, what, layout):
    given = (figure := Figure((3.3, 2.6), layout=layout)).add_subplot()
    ul.plot(ul.load(STORED / kind), what, ax=given)
    pixels(figure)
    box = given.get_legend().get_window_extent()
    assert not any(box.overlaps(one.get_window_extent()) for one in figure.axes)
    assert not given.get_title() or box.y0 > given.title.get_window_extent().y1
    assert figure.bbox.contains(*box.p0)
    assert figure.bbox.contains(*box.p1)


def test_a_legend_stays_inside_roomy_axes_or_where_it_is_put(result):
    for size, legend in [((6, 4), True), ((2, 1.5), "upper left")]:
        given = Figure(size).add_subplot()
        pixels(ul.plot(result, ax=given, legend=legend))
        assert given.bbox.contains(*given.get_legend().get_window_extent().p1)


def test_a_stated_height_is_kept(result):
    assert ul.plot(result, size=(3.3, 2)).get_size_inches().tolist() == [3.3, 2]


@pytest.mark.parametrize("style", ["underlearn", "current"])
def test_only_the_users_labels_are_mathematics(result, style):
    shown = words(ul.plot(result, labels={"ucb": r"$\beta$", "regret": "Loss"}, title="Mine", style=style))
    assert {"_$free$", "β", "Loss", "Mine"} <= {text.strip() for text in shown}


def test_names_are_escaped_for_a_style_that_calls_latex():
    with paper_style(Look(style={"text.usetex": True}, labels={"a": "$a$"})):
        assert [label("a"), label("5% of a_b")] == ["$a$", r"5\% of a\_b"]


def test_the_users_style_is_followed_on_their_axes_or_on_request(result):
    taste = {"axes.prop_cycle": "cycler(color=['#123456'], linestyle=[':'])", "font.size": 13}
    with matplotlib.style.context(taste):
        figures = [ul.plot(result, ax=Figure().add_subplot()), ul.plot(result, style="current")]
    for figure in [*figures, ul.plot(result, style=taste)]:
        line, text = figure.axes[0].lines[0], figure.axes[0].xaxis.label
        assert (to_hex(line.get_color()), line.get_linestyle(), text.get_fontsize()) == ("#123456", ":", 13)


def test_a_band_is_of_runs_or_of_confidence(result):
    def top(band):
        axes = ul.plot(result, mechanisms="ucb", band=band).axes[0]
        return axes.collections[0].get_paths()[0].vertices[:, 1].max()

    assert top("confidence") == pytest.approx(result.estimate("ucb", "regret").high)
    assert top("runs") == pytest.approx(np.quantile(result.values("ucb", "regret"), 0.95, method="nearest"))


def test_a_sweep_names_its_axes_in_words(result):
    swept = ul.sweep(result.scenario, {"groups.majority.candidates": [2, 3], "market.noise_sd": [1]})
    assert {"Candidates a round (majority)", "SD of the noise in skill = 1"} <= words(ul.plot(swept))
    assert "K" in words(ul.plot(swept, labels={"groups.majority.candidates": "K"}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "not a figure's size"),
        ({"size": "wide"}, "not a figure's size"),
        ({"size": 3, "ax": Figure().add_subplot()}, "not both"),
        ({"ax": Figure().subplots(3)}, "1 panel, and 3 axes"),
        ({"ax": Figure()}, "Matplotlib axes"),
        ({"labels": {"ucb": r"$\nonsense$"}}, "cannot read the mathematics"),
        ({"labels": ["ucb"]}, "names with their labels"),
        ({"style": "no such"}, "cannot use this style"),
        ({"legend": "upper lefty"}, "upper left"),
        ({"band": "wide"}, "no interval 'wide'"),
        ({"mechanism": "ucb"}, "Did you mean 'mechanisms'"),
    ],
)
def test_a_bad_option_is_refused(result, options, message):
    before = dict(matplotlib.rcParams)
    with pytest.raises(ul.InputError, match=message):
        ul.plot(result, **options)
    assert dict(matplotlib.rcParams) == before


def test_a_title_on_the_users_axes_keeps_each_panels_own(result):
    axes = Figure().subplots(1, 2)
    ul.plot(result, "hires", ax=axes, title="(a)")
    assert [panel.get_title() for panel in axes] == ["(a)\nmajority", "minority"]


def test_where_groups_respond_the_default_figure_is_not_regret():
    result = ul.simulate(ul.Scenario.load(ul.example("discouragement"), {"runs": 32, "rounds": 200}))
    assert np.array_equal(pixels(ul.plot(result)), pixels(ul.plot(result, "gain")))


def test_series_with_one_label_keep_their_own_entries(result):
    legend = ul.plot(result, labels={"_$free$": "Rule", "ucb": "Rule"}).legends[0]
    assert [text.get_text() for text in legend.get_texts()] == ["Rule", "Rule"]


def test_an_arms_label_names_all_its_states():
    rule = ul.automata.solve(ul.automata.Problem.load(ul.example("borgers-morales")), 3)
    texts = {text.get_text() for text in ul.plot(rule, labels={"A": "Left", "B": "Right"}).axes[0].texts}
    assert texts >= {"Left1", "Right", "Left2"}
    assert not np.array_equal(pixels(ul.plot(rule, xlabel="(a)")), pixels(ul.plot(rule)))


def test_two_figures_at_once_are_refused(result):
    with pytest.raises(ul.InputError, match="does not name one figure"):
        ul.plot(result, "regret", "hires")


def test_a_sweep_over_response_shows_output_with_all_its_colours(result):
    responses = [None, {"rate": 0.05, "mean": [2.0]}]
    swept = ul.sweep(
        result.scenario, {"market.noise_sd": [1, 2, 3, 4], "groups.minority.response": responses}
    )
    figure = ul.plot(swept, x="groups.minority.response")
    outputs = [swept.array(name, "output") for name in result.scenario.mechanisms]
    assert figure.axes[0].images[0].get_clim() == (np.min(outputs), np.max(outputs))
