"""`halfpixel explain`, `bench` and `info`, the help and the version."""

import json
import re

import numpy as np
import pytest
from PIL import Image

from support.paths import ROOT


def test_explain_a_shape(succeed, where):
    flags = "--shape 1,3,2,4 --sizes 7,8 --axes 2,3 --keep-aspect-ratio-policy not_larger --json"
    report = json.loads(succeed("explain", *flags.split(), *where))
    assert report["output_shape"] == [1, 3, 4, 8]
    assert report["input"] == {"dtype": "float32", "shape": [1, 3, 2, 4]}
    assert report["outputs"][0]["size_bytes"] == 4 * 3 * 4 * 8
    assert report["recipe"]["onnx"]["sizes"] == [7, 8]


def test_explain_takes_the_inputs_type_and_the_outputs(succeed):
    flags = "--shape 4,4,3 --input-dtype uint8 --dtype float16 --json"
    report = json.loads(succeed("explain", *flags.split()))
    assert report["input"]["dtype"] == "uint8"
    assert report["outputs"][0]["tensor"]["dtype"] == "float16"


def test_explain_a_npy_file(succeed, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((10, 3), np.int16))
    report = json.loads(succeed("explain", tmp_path / "x.npy", "--scales", "0.7,2", "--json"))
    assert report["output_shape"] == [6, 6]


def test_explain_an_image(succeed, where, picture, tmp_path):
    picture(tmp_path / "a.jpg")
    text = succeed("explain", tmp_path / "a.jpg", "--preset", "yolo", *where)
    summary, recipe = text.split("\n\n")
    # 64x48 becomes 640x480, with 80 rows of padding above.
    assert "uint8 [48, 64, 3]" in summary and "float32 [3, 640, 640]" in summary
    assert "48 -> 480; source = output * 0.1 - 8; content [80, 560)" in summary
    assert re.search(r"^backend +\w+\ncost .* multiply-adds$", summary, re.MULTILINE)
    assert json.loads(recipe) == json.loads(succeed("explain", "--preset", "yolo"))


def test_explain_an_image_over_the_message_limit(succeed, tmp_path):
    Image.new("L", (9000, 8000)).save(tmp_path / "a.tif")
    report = json.loads(succeed("explain", tmp_path / "a.tif", "--fit", "90x90", "--json"))
    assert report["output_shape"] == [80, 90, 1]


def test_an_explained_recipe_can_be_saved_and_used(succeed, picture, tmp_path):
    flags = ["--preset", "imagenet", "--dtype", "float16", "--crop", "100x90"]
    (tmp_path / "r.json").write_text(succeed("explain", *flags))
    picture(tmp_path / "a.png")
    succeed("resize", tmp_path / "a.png", "-o", tmp_path / "1.npy", *flags)
    succeed("resize", tmp_path / "a.png", "-o", tmp_path / "2.npy", "--recipe", tmp_path / "r.json")
    assert np.load(tmp_path / "1.npy").shape == (3, 90, 100)
    assert (tmp_path / "1.npy").read_bytes() == (tmp_path / "2.npy").read_bytes()


def test_a_whole_report_serves_as_a_recipe_if_it_is_json(cli, succeed, tmp_path):
    call = ["explain", "--shape", "40,60,3", "--input-dtype", "uint8", "--preset", "yolo"]
    saved = tmp_path / "report"
    saved.write_text(succeed(*call, "--json"))
    assert succeed("explain", "--recipe", saved) == succeed("explain", "--preset", "yolo")
    saved.write_text(succeed(*call))
    assert "add --json" in cli("explain", "--recipe", saved).stderr


@pytest.mark.parametrize("command", ["explain", "bench"])
def test_a_bad_input_is_named(cli, tmp_path, command):
    (tmp_path / "bad.png").write_text("text")
    run = cli(command, tmp_path / "bad.png", "--size", "4x4")
    assert (run.returncode, run.stdout) == (1, "")
    assert "bad.png" in run.stderr


def test_bench(succeed, picture, tmp_path):
    picture(tmp_path / "a.jpg")
    call = ["bench", tmp_path / "a.jpg", "--preset", "imagenet", "--seconds", "0.05"]
    report = json.loads(succeed(*call, "--backend", "scalar", "--threads", "1", "--json"))
    assert 0 < report["min_ms"] <= report["median_ms"] and report["plan_ms"] > 0
    assert (report["backend"], report["threads"]) == ("scalar", 1)
    assert report["output_shape"] == [3, 224, 224]
    assert re.search(r"^median +[\d.]+ ms", succeed(*call), re.MULTILINE)


def test_info_shows_the_fastest_back_end(succeed, where):
    info = json.loads(succeed("info", "--json", *where))
    assert info["backend"] == [name for name in info["available_backends"] if name != "cuda"][-1]
    text = succeed("info", *where)
    assert re.search(rf"^backend +{info['backend']}$", text, re.MULTILINE)
    assert "imagenet" in text and "65535" in text
    assert ("\n  message " in text) == ("--server" in where)
    assert succeed("--version") == f"halfpixel {info['version']}\n"


def test_info_describes_the_server_that_it_is_given(succeed, start_server):
    server = start_server("--backend", "scalar", "--threads", "3")
    info = json.loads(succeed("info", "--json", "--server", server.address))
    assert (info["backend"], info["threads"]) == ("scalar", 3)


@pytest.mark.parametrize("command", ["resize", "explain", "bench", "info"])
def test_help_has_examples(succeed, command):
    assert f"\n  halfpixel {command} " in succeed(command, "--help")


def test_the_manual_has_every_flag(succeed):
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("cli.md", "options.md"))
    helps = "".join(succeed(command, "--help") for command in ("resize", "explain", "bench"))
    flags = set(re.findall(r"--[a-z-]*[a-z](?![a-z-])", helps))
    assert len(flags) > 40 and flags <= set(re.findall(r"--[a-z-]+", manual))


@pytest.mark.parametrize("call", ["bench", "resize -o out", "resize -o out --dry-run"])
def test_an_items_error_names_the_flag(cli, tmp_path, call):
    np.save(tmp_path / "x.npy", np.zeros((8, 30, 40), np.uint8))
    run = cli(*call.split(), "x.npy", "--size", "4x4", cwd=tmp_path)
    assert run.returncode == 1 and "--input-layout" in run.stderr


def test_a_recipe_file_of_very_many_values_is_refused(cli, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps({"output": {"mean": [0] * 40_000}}))
    assert "over 32768 values" in cli("explain", "--recipe", tmp_path / "r.json").stderr
