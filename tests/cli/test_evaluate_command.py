"""`trustream evaluate`, as a user runs it."""

import csv
import shutil
from pathlib import Path

import pytest

from trustream.methods.names import DEFAULT_METHOD
from trustream.stream.synthetic.generator import generate

TRAIN = "user,item,rating\na,x,4\na,y,2\nb,x,2\nb,y,1\nb,z,5\nb,w,4\n"
TEST = "user,item,rating\na,z,4\nc,x,1\n"


@pytest.fixture
def films(run):
    with Path("films.csv").open("w", newline="") as file:
        rows = generate(1_500, users=50, items=80).ratings
        header = "user", "item", "rating", "timestamp"
        csv.writer(file).writerows([header, *zip(*rows.columns(), strict=True)])
    return "films.csv"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def test_a_file_alone_gives_three_protocols_beside_the_peers(run, films):
    code, out, _ = run("evaluate", films)
    report = run("evaluate", films, "--json").json()
    assert code == 0
    assert out.count("1,500 ratings by 50 users") == out.count("Prequential. ") == 1
    for scores in report["prequential"], report["hold_out"], report["top_n"]["scores"]:
        methods = {one["method"] for one in scores}
        assert methods >= {DEFAULT_METHOD, "popular", "biases", "river-biased-mf"}
    assert f"{report['hold_out'][0]['overall']['rmse']:.4f}" in out
    assert f"{report['top_n']['scores'][0]['ndcg']:.4f}" in out


def test_the_seed_decides_everything_random(run, films):
    command = "evaluate", films, "--protocol", "hold-out", "--repeats", 2, "--json"
    first, again, other = (run(*command, "--seed", seed).json() for seed in (1, 1, 5))
    assert first == again
    assert list(first["hold_out"][0]["splits"]) == ["seed 1", "seed 2"]
    assert first["hold_out"][0]["overall"] != other["hold_out"][0]["overall"]


def test_a_test_file(run):
    write({"train.csv": TRAIN, "test.csv": TEST})
    report = run("evaluate", "train.csv", "--test", "test.csv", "--method", "user-cf", "--json")
    assert report.json()["hold_out"][0]["overall"]["mae"] == 1.5


def test_settings_reach_the_model(run):
    write({"train.csv": TRAIN, "test.csv": TEST})
    command = "evaluate", "train.csv", "--test", "test.csv", "--method", "user-cf", "--json"
    reports = [run(*command, "--min-overlap", overlap).json() for overlap in (2, 3)]
    assert [report["hold_out"][0]["overall"]["coverage"] for report in reports] == [0.5, 0]
    assert reports[1]["settings"] == {"min_overlap": 3}


@pytest.mark.parametrize("zipped", [False, True])
def test_numbered_folds_are_found(run, zipped):
    folds = {"u1.base": TRAIN, "u1.test": TEST, "ua.base": TRAIN, "ua.test": TEST, "u2.base": TRAIN}
    write({f"set/{name}": text for name, text in (folds | {"ratings.csv": TRAIN}).items()})
    source = shutil.make_archive("set", "zip", base_dir="set") if zipped else "set"
    command = "evaluate", source, "--protocol", "hold-out", "--method", "user-cf", "--json"
    [folded], [random] = (
        run(*command, *more).json()["hold_out"] for more in ([], ["--test-share", 0.5])
    )
    assert (list(folded["splits"]), folded["overall"]["mae"]) == (["u1"], 1.5)
    assert (list(random["splits"]), random["overall"]["count"]) == (["seed 0"], 3)


@pytest.mark.parametrize(
    ("method", "switch"), [("web-of-trust", "--no-trust"), ("content", "--no-content")]
)
def test_trust_and_content_can_be_switched_off(run, method, switch):
    write({"test.csv": TEST, "set/ratings.csv": TRAIN, "set/trust.csv": "user,trustee\na,b\n"})
    write({"set/items.csv": "item,title,tags\nx,One,drama\ny,Two,farce\nz,Three,drama\n"})
    command = "evaluate", "set", "--test", "test.csv", "--method", method, "--json"
    on, off = (run(*command, *more).json()["hold_out"][0] for more in ([], [switch]))
    assert (on["cold_users"]["coverage"], off["cold_items"]["coverage"]) == (0.5, 0)


def test_sweeps_take_given_or_usual_values(run, films):
    sweeps = "--sweep", "epsilon", "--sweep", "trust_threshold=0.9,0.5"
    points = run("evaluate", films, *sweeps, "--method", "itbcf-ft", "--json").json()["sweep"]
    assert [point["value"] for point in points] == [0.2, 0.4, 0.8, 1.2, 1.8, 2.4, 3.2, 0.5, 0.9]
    assert points[-2]["errors"]["coverage"] > points[-1]["errors"]["coverage"]


def test_only_a_plain_run_samples_a_large_file_and_says_so(run, films, monkeypatch):
    monkeypatch.setattr("trustream.consumers.evaluation.report.QUICK_SAMPLE", 500)
    command = "evaluate", films, "--method", "biases", "--json"
    plain = run(*command)
    assert "--sample 0" in plain.err
    assert 500 <= plain.json()["data"]["ratings"] < 600
    assert plain.json()["data"]["sampled_from"] == 1_500
    for more in ["--sample", 0], ["--protocol", "top-n"]:
        assert run(*command, *more).json()["data"]["ratings"] == 1_500


def test_a_tiny_file_gets_what_can_be_measured(run):
    write({"train.csv": TRAIN})
    code, out, _ = run("evaluate", "train.csv", "--html", "report.html")
    assert code == 0
    assert "1 test rating " in out
    assert "Left out: top-n needs a user with five ratings" in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--method svd", "item-knn, als; not 'svd'"),
        ("--protocol folds", "a protocol must be one of"),
        ("--sweep epsilon=a", "reads like epsilon=0.5,1,1.8"),
        ("--sweep colour", "the setting to sweep"),
        ("--sweep item-threshold=0.5,7", "item_threshold must be from -1 to 1"),
        ("--test-share nan", "between 0 and 1"),
        ("--test-share 0.99", "no ratings to train on"),
        ("--test train.csv --test-share 0.5", "leave out --test-share"),
        ("--test missing.csv", "there is no file 'missing.csv'"),
        ("--relevant 6", "outside the scale"),
        ("--protocol paper", "run it on ml-100k"),
        ("--protocol paper --repeats 1", "two repeats or more"),
        ("--protocol shilling", "needs an item that 5 users rated"),
        ("--protocol prequential,top-n,shilling", "top-n needs a user with five ratings"),
        ("--protocol prequential,next-item", "needs interactions, and train.csv has none"),
        ("--method biases,own-frequent", "own-frequent cannot take part in prequential"),
        ("--html train.csv", "ends in .html"),
        ("--html missing/report.html", "there is no folder missing"),
    ],
)
def test_a_mistake_is_named_in_one_line(run, arguments, cause):
    write({"train.csv": TRAIN})
    code, out, err = run("evaluate", "train.csv", *arguments.split())
    assert (bool(code), out, err.count("\n")) == (True, "", 1)
    assert cause in err
    assert Path("train.csv").read_text() == TRAIN


def test_the_page_stands_alone_and_shows_names_as_text(run, films, browser):
    name = "<img src=x onerror=alert(1)>{0}&amp;\x1b[2J.csv"
    shutil.copy(films, name)
    protocols = "--protocol", "prequential,hold-out,top-n,shilling", "--repeats", 1
    result = run("evaluate", name, *protocols, "--sweep", "epsilon=1,2", "--html", "report.html")
    page, requests, address = browser.new_page(), [], Path("report.html").resolve().as_uri()
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert "\x1b" not in result.out
    assert page.text_content("h1") == f"Evaluation of {name}"
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 5
    assert all(cell in result.out for cell in page.locator("td").all_text_contents())


def test_the_folds_of_movielens_give_the_reference_errors(run, data):
    command = "evaluate", data / "ml-100k", "--protocol", "hold-out", "--method", "itbcf-cb"
    [scores] = run(*command, "--json").json()["hold_out"]
    with (data.parent / "expected" / "ml-100k-mae.csv").open() as file:
        expected = {row["fold"]: float(row["itbcf-cb"]) for row in csv.DictReader(file)}
    assert {fold: one["mae"] for fold, one in scores["splits"].items()} == pytest.approx(
        expected, abs=1e-6
    )


def test_the_papers_experiments_give_its_four_figures(run, data):
    command = "evaluate", data / "ml-100k", "--protocol", "paper", "--repeats", 2
    found = run(*command, "--json", "--html", "paper.html").json()["paper"]
    whole = found["whole"]
    assert (len(found["subsets"]), whole["sparsity"]) == (7, pytest.approx(0.9369, abs=1e-4))
    assert whole["mae"]["itbcf-cb"]["mean"] == pytest.approx(0.741, abs=0.01)
    gain = whole["mae"]["tbcf-cb"]["mean"] - whole["mae"]["itbcf-cb"]["mean"]
    assert whole["gain"]["cb"]["mean"] == pytest.approx(gain)
    assert Path("paper.html").read_text().count('<img alt="Figure') == 4
