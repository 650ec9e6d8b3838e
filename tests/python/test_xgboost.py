"""Real XGBoost judges our model files, and we load the models that it trains."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xgboost

ROOT = Path(__file__).resolve().parents[2]
BUILT_IN = ROOT / "assets" / "forecast"


def example(name, *arguments, text=""):
    # Naming the package would choose other features, and build its dependencies a second time.
    command = ["cargo", "run", "--quiet", "--example", name, "--"]
    return subprocess.run(
        [*command, *arguments], cwd=ROOT, input=text, capture_output=True, text=True, check=False
    )


def tables(*arguments, text=""):
    result = example("predict", *arguments, text=text)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Generated examples, with a tenth of the values of every other row missing."""
    command = [sys.executable, "-m", "cortexel", "forecast", "table", "--generated", "150"]
    table = json.loads(
        subprocess.check_output([*command, "--store", tmp_path_factory.mktemp("no")])
    )
    rows = np.array(table["rows"], dtype=np.float32)
    rows[::2][np.random.default_rng(0).random(rows[::2].shape) < 0.1] = np.nan
    return table["names"], rows, table["labels"]


def assert_agreement(folder, rows):
    """Compare the files in a folder, and our rewriting of them, with XGBoost's reading of both."""
    ours = tables(folder, text=json.dumps(rows.tolist()).replace("NaN", "null"))
    assert len(ours["predictions"]) == 10
    for name, predictions in ours["predictions"].items():
        for source in (folder / name, bytearray(ours["files"][name], "utf-8")):
            theirs = xgboost.Booster(model_file=source).inplace_predict(rows, strict_shape=True)
            np.testing.assert_allclose(predictions, theirs, rtol=0, atol=1e-5, err_msg=name)


def train(folder, data, classify, **options):
    names, rows, labels = data
    for name, column in labels.items():
        label = np.array(column, dtype=np.float32)
        known = ~np.isnan(label)
        if name.startswith("red_risk"):
            objective = {"objective": "binary:logistic"}
        elif classify:
            objective = {"objective": "multi:softprob", "num_class": int(label[known].max()) + 1}
        else:
            objective = {"objective": "reg:squarederror"}
        matrix = xgboost.DMatrix(rows[known], label[known], feature_names=names)
        booster = xgboost.train({"nthread": 1, **objective, **options}, matrix, 15)
        booster.save_model(folder / name)


@pytest.mark.filterwarnings("error")
def test_xgboost_agrees_on_the_built_in_model(data):
    assert_agreement(BUILT_IN, data[1])


@pytest.mark.parametrize(
    ("classify", "options"),
    [
        (True, {}),
        (False, {"max_depth": 10}),
        # The exact method prunes, which leaves dead nodes in the file.
        (True, {"tree_method": "exact", "gamma": 2}),
        (False, {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 24}),
        (True, {"num_parallel_tree": 3, "subsample": 0.7}),
    ],
)
def test_we_agree_on_models_that_xgboost_trained(data, tmp_path, classify, options):
    train(tmp_path, data, classify, **options)
    assert_agreement(tmp_path, data[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"booster": "dart"}, "uses dart; use the booster gbtree"),
        ({"booster": "gblinear"}, "uses gblinear; use the booster gbtree"),
        ({"multi_strategy": "multi_output_tree"}, "vector leaves"),
    ],
)
def test_other_kinds_of_model_are_refused(data, tmp_path, options, message):
    train(tmp_path, data, True, **options)
    assert message in example("predict", tmp_path, text="[]").stderr


def test_the_built_in_model_is_what_its_command_builds():
    result = example("rebuild_model", "--check")
    assert result.returncode == 0, result.stderr


def test_we_agree_on_a_model_that_never_saw_red(data, tmp_path):
    names, rows, labels = data
    calm = {name: [0] * len(rows) if "red" in name else it for name, it in labels.items()}
    train(tmp_path, (names, rows, calm), False)
    assert_agreement(tmp_path, rows)
