import json
from pathlib import Path

import pytest

from gograph.core.errors import GographError
from gograph.methods.config import (
    differences,
    load_config,
    method_from_dict,
    method_to_dict,
    preset_names,
    result_settings,
)

CONFIGS = sorted((Path(__file__).parents[2] / "configs").rglob("*.toml"))


@pytest.mark.parametrize("config", [*preset_names(), *CONFIGS], ids=lambda c: Path(c).name)
def test_every_preset_and_shipped_file_loads_and_survives_json(config):
    method = load_config(config)
    assert method_from_dict(json.loads(json.dumps(method_to_dict(method)))) == method


def test_text_takes_the_type_of_its_setting():
    pairs = ["k = 5", "learning_rate=1", "prior_bias=True", "features=signatures,taxon"]
    method = load_config("deepgraphgo", pairs)
    assert (method.k, method.prior_bias, method.features) == (5, True, ("signatures", "taxon"))
    assert repr(method.learning_rate) == "1.0"
    for widths in ("4,8", "[4, 8]", [4, 8]):
        assert load_config("deepgoa", {"widths": widths}).widths == (4, 8)


@pytest.mark.parametrize(
    ("config", "pair", "message"),
    [
        ("deepgraphgo", "epoch=3", "did you mean 'epochs'"),
        ("deepgraphgo", "epochs=2.5", "epochs must be a whole number"),
        ("deepgraphgo", "epochs=0", "epochs must be (above 0|at least 1)"),
        ("deepgoa", "hidden=1000000000", "hidden must be at most 65,536, not 1000000000"),
        ("deepgoa", "widths=8,0", "widths must be at least 1, not 0"),
        ("deepgoa", "dropout=1", "dropout must be below 1"),
        ("lr-3mer", "c=0", "c must be above 0"),
        ("deepgraphgo", "epochs.x=3", "epochs must be a whole number"),
        ("deepgraphgo", "learning_rate=nan", "must be a number"),
        ("deepgraphgo", "learning_rate=0,01", "must be a number"),
        ("deepgraphgo", "prior_bias=maybe", "true or false"),
        ("deepgraphgo", "precision=float16", "did you mean 'bfloat16'"),
        ("deepgraphgo", "epochs", "key=value"),
        ("deepgrafgo", "epochs=1", "did you mean 'deepgraphgo'"),
        ("nowhere/mine.toml", "epochs=1", "no config file"),
        ("naive", "epochs=1", "no settings"),
        ("deepgraphgo-ltr", "components.deepgraphgo.widht=1", "deepgraphgo: .* mean 'width'"),
        ("deepgraphgo-ltr", "components.deepgrafgo.k=1", "did you mean 'deepgraphgo'"),
        ("deepgraphgo-ltr", "components=x", "is a table"),
    ],
)
def test_mistakes_are_named(config, pair, message):
    with pytest.raises(GographError, match=message):
        load_config(config, [pair])


def test_a_file_extends_its_neighbour_and_set_wins(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "deepgraphgo"\nk = 7\nwidth = 9\nepochs = 2')
    (tmp_path / "mine.toml").write_bytes(b'\xef\xbb\xbfextends = "base.toml"\r\n\r\nk = 8\r\n')
    method = load_config(tmp_path / "mine.toml", ["epochs=3"])
    assert (method.k, method.width, method.epochs, method.ensemble) == (8, 9, 3, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "mine.toml"', "extends itself"),
        ("extends = deepgoa", "not TOML.*line 1"),
        ("k = 3", "no method is named"),
        ('extends = "deepgoa"\nmethod = "naive"', "keep one"),
        ('extends = "deepgoa"\nepochs = true', "mine.toml: epochs must be a whole number"),
    ],
)
def test_mistakes_in_files_are_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(GographError, match=message):
        load_config(tmp_path / "mine.toml")


def test_settings_reach_nested_methods_and_the_most_specific_wins():
    pairs = ["epochs=4", "seed=9", "components.cnn.epochs=2", "components.cnn=deepgocnn"]
    method = load_config("deepgraphgo-ltr", pairs)
    graph, cnn = method.components["deepgraphgo"], method.components["cnn"]
    assert (graph.epochs, cnn.epochs) == (4, 2)
    assert method.seed == graph.seed == cnn.seed == 9
    assert method.components.keys() - {"cnn"} == load_config("deepgraphgo-ltr").components.keys()


def test_differences_name_nested_settings_and_ignore_placement():
    def changed(config, *pairs):
        return list(
            differences(
                result_settings(load_config("deepgraphgo-ltr")),
                result_settings(load_config(config, pairs)),
            )
        )

    assert changed("deepgraphgo-ltr", "parallel=data") == []
    assert changed("deepgraphgo-ltr", "width=8") == [
        "components.deepgraphgo.width was 512 and is now 8"
    ]
    assert changed("netgo") == ["components.deepgraphgo was deepgraphgo and is now None"]
    assert len(changed("naive")) == 1
