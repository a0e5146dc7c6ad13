"""Flags reach their recipe fields, and a wrong call is one message and exit status 2."""

import json
import re

import numpy as np
import pytest
from onnx import helper


@pytest.fixture
def recipe_of(succeed):
    return lambda flags: json.loads(succeed("explain", *flags.split()))


def test_onnx_flags(recipe_of):
    flags = "--sizes 7,8 --axes=-2,-1 --roi -0.5,0,1,1.5 --mode cubic --nearest-mode ceil"
    flags += " --coordinate-transformation-mode tf_crop_and_resize --cubic-coeff-a -0.5 --opset 18"
    flags += " --extrapolation-value -3 --keep-aspect-ratio-policy not_larger --exclude-outside"
    assert recipe_of(flags + " --antialias --precise") == {
        "version": 2,
        "onnx": {
            "opset": 18,
            "sizes": [7, 8],
            "axes": [-2, -1],
            "roi": [-0.5, 0, 1, 1.5],
            "mode": "cubic",
            "nearest_mode": "ceil",
            "coordinate_transformation_mode": "tf_crop_and_resize",
            "cubic_coeff_a": -0.5,
            "extrapolation_value": -3,
            "keep_aspect_ratio_policy": "not_larger",
            "exclude_outside": True,
            "antialias": True,
        },
        "precise": True,
    }


def test_spatial_and_output_flags(recipe_of):
    flags = "--fit 640x480 --no-enlarge --filter linear --like torch --align-corners --no-antialias"
    flags += " --input-layout nhwc --crop 8x6 --pad 10 --pad-value 1,2,3 --rescale 1/255"
    assert recipe_of(flags + " --mean -1,0,1 --std 0.5 --dtype float16 --layout nchw") == {
        "version": 2,
        "spatial": {
            "fit": {"width": 640, "height": 480},
            "no_enlarge": True,
            "filter": "linear",
            "like": "torch",
            "align_corners": True,
            "antialias": False,
            "input_layout": "nhwc",
        },
        "crop": {"size": {"width": 8, "height": 6}, "rounding": "floor"},
        "pad": {"size": {"width": 10, "height": 10}, "position": "center", "value": [1, 2, 3]},
        "output": {
            "rescale": 1 / 255,
            "mean": [-1, 0, 1],
            "std": [0.5],
            "dtype": "float16",
            "layout": "nchw",
        },
    }


def test_decode_flags(recipe_of):
    flags = "--color gray --ignore-orientation --allow-truncated --fast-jpeg --short-side 9"
    switches = dict.fromkeys(("ignore_orientation", "allow_truncated", "fast_jpeg"), True)
    assert recipe_of(flags + " --background #123 --range=-1,1") == {
        "version": 2,
        "decode": {"color": "gray", "background": "#123", "range": [-1, 1], **switches},
        "spatial": {"short_side": 9, "filter": "cubic", "antialias": True},
    }


@pytest.mark.parametrize(
    ("short", "name"),
    [("f32", "float32"), ("f16", "float16"), ("bf16", "bfloat16"), ("u8", "uint8")],
)
def test_short_names_of_types(recipe_of, short, name):
    assert recipe_of(f"--dtype {short}")["output"] == {"dtype": name}


@pytest.mark.parametrize(
    ("flags", "shape"),
    [
        ("--fit 32x32 --pad 32x24", [24, 32, 3]),
        ("--short-side 24 --crop 32x24", [24, 32, 3]),
        ("--fit 32x32 --pad 32x25 --crop 32x23", [25, 32, 3]),
    ],
)
def test_a_recipe_need_not_suit_a_square(succeed, picture, inputs, flags, shape):
    picture(inputs / "a.png")
    report = succeed("explain", inputs / "a.png", *flags.split(), "--json")
    assert json.loads(report)["output_shape"] == shape


def test_scales_and_roi_are_rounded_once_to_float32(recipe_of):
    # Just over halfway between two float32 values, but exactly halfway as a float64.
    above_half = "1.00000005960464477539062500000001"
    onnx = recipe_of(f"--scales {above_half} --roi 0.1,{above_half}")["onnx"]
    assert np.float32(onnx["scales"][0]) == 1 + 2**-23
    assert onnx["roi"] == [float(np.float32(0.1)), 1 + 2**-23]


def test_antialias_goes_to_the_form_in_use(recipe_of, tmp_path):
    (tmp_path / "r.json").write_text('{"version": 2, "onnx": {"scales": [2]}}')
    assert recipe_of(f"--recipe {tmp_path}/r.json --antialias")["onnx"] == {
        "scales": [2],
        "antialias": True,
    }
    assert recipe_of("--preset yolo --no-antialias")["spatial"]["antialias"] is False


@pytest.mark.parametrize(
    ("base", "flags", "form"),
    [
        ({"onnx": {"scales": [2]}}, "--size 4", "spatial"),
        ({"spatial": {"sam": 8}}, "--scales 2", "onnx"),
    ],
)
def test_replacing_the_recipes_form_of_resize_warns(cli, tmp_path, base, flags, form):
    (tmp_path / "r.json").write_text(json.dumps({"version": 2, **base}))
    run = cli("explain", "--recipe", tmp_path / "r.json", *flags.split(), "--antialias")
    assert json.loads(run.stdout)[form]["antialias"]
    assert "warning" in run.stderr and "replace the recipe's whole" in run.stderr


def model_with_run_time_inputs(*names, **attributes):
    node = helper.make_node("Resize", ["x", *names], ["y"], **attributes)
    graph = helper.make_graph([node], "g", [], [])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)]).SerializeToString()


CROP = {"coordinate_transformation_mode": "tf_crop_and_resize"}
PADDLE = {"type": "bilinear_interp_v2", "attrs": {}, "inputs": {"OutSize": ["computed"]}}
ROI = "--roi 0,0,0,0,1,1,1,1"


@pytest.mark.parametrize(
    ("document", "flags", "asked"),
    [
        (model_with_run_time_inputs("", "", "s"), "", ["sizes"]),
        (model_with_run_time_inputs("", "", "s"), "--sizes 1,3,4,4", []),
        (model_with_run_time_inputs("", "", "s"), "--scales 1,1,2,2", []),
        (model_with_run_time_inputs("", "s"), "--sizes 1,3,4,4", []),
        (model_with_run_time_inputs("", "s"), "--size 4", []),
        (model_with_run_time_inputs("r", "s", **CROP), "--sizes 1,3,4,4", ["roi"]),
        (model_with_run_time_inputs("r", "s", **CROP), ROI, ["scales"]),
        (json.dumps(PADDLE).encode(), "", ["sizes"]),
        (json.dumps(PADDLE).encode(), "--sizes 4,4", []),
    ],
    ids=range(9),
)
def test_only_what_the_flags_do_not_give_is_asked_for(cli, tmp_path, document, flags, asked):
    (tmp_path / "model").write_bytes(document)
    run = cli("explain", "--recipe", tmp_path / "model", *flags.split())
    assert re.findall(r"warning: .*give --(\w+)", run.stderr) == asked
    assert asked or run.returncode == 0


def test_processor_class_reaches_the_importer(recipe_of, tmp_path):
    (tmp_path / "c.json").write_text('{"image_processor_type": "ViTImageProcessor"}')
    flags = f"--recipe {tmp_path}/c.json"
    assert recipe_of(flags)["spatial"]["like"] == "torch"
    pillow = recipe_of(flags + " --processor-class ViTImageProcessorPil")
    assert pillow["spatial"]["like"] == "pillow@13"


WRONG_RECIPES = {
    "--sizes 2,2 --scales 2,2": "--sizes and --scales",
    "--size 2x2 --fit 2x2": "--size and --fit",
    "--size 2x2 --size 3x3": "--size",
    "--size 2x2 --mode linear": "--mode",
    "--size 2x2 --antialias --no-antialias": "--no-antialias",
    "--preset clip --recipe r.json": "--preset and --recipe",
    "--antialias": "needs a resize",
    "--node n": "--recipe",
    "--preset imagnet": '"imagenet"',
    "--recipe missing.json": "missing.json",
    "--sise 2x2": "--sise",
    "--size": "--size",
    "--size 2x": "--size",
    "--size 1x2x3": "--size",
    "--size 0x2": "size",
    "--short-side -1": "--short-side",
    "--filter linear": "size rule",
    "--mode linear": "sizes",
    "--sizes 2,,2": "--sizes",
    "--sizes 2.5,2": "--sizes",
    "--sizes 99999999999999999999": "out of range",
    "--sizes 2,-2,3": "sizes",
    "--scales 1e99": "out of range",
    "--scales 0,1,1": "scales",
    "--scales nan,1,1": "scales",
    "--scales 2,2 --axes 0": "scales",
    "--scales 2,2 --axes 0,0": "axes",
    "--scales 2 --axes 8": "axes",
    "--scales 2,2,1 --mode lineer": '"linear"',
    "--scales 2,2,1 --mode cubic --opset 10": "mode",
    "--scales 2,2,1 --coordinate-transformation-mode tf_crop_and_resize": "roi",
    "--size 4x4 --crop 8x8": "crop",
    "--size 4x4 --pad 2x2": "pad",
    "--size 4x4 --like pillow --precise": "precise",
    "--size 4x4 --like pillow --align-corners": "--align-corners",
    "--box 1,2,3": "--box",
    "--box 5,0,5,9": "--box",
    "--rescale 1/0": "rescale",
    "--std 0": "std",
    "--mean 1,2,3 --std 1,2": "std",
    "--mean 1 --format png": "mean",
    "--preset imagenet --format png": "describes a tensor",
    "--quality 101": "quality",
    "--quality 50 --format png": "quality",
    "--format gif": "--format",
    "--backend none": "none",
    "--threads -1": "threads",
    "--server unix:none --backend scalar": "--backend",
}


def assert_wrong_call(run, words):
    assert (run.returncode, run.stdout) == (2, ""), run.stderr
    (line,) = run.stderr.splitlines()
    assert line.startswith("halfpixel: error: ") and words in line


@pytest.mark.parametrize("flags", WRONG_RECIPES)
def test_a_wrong_recipe_is_one_message(cli, picture, inputs, outputs, flags):
    picture(inputs / "a.png")
    picture(inputs / "b.png")
    assert_wrong_call(cli("resize", inputs, "-o", outputs, *flags.split()), WRONG_RECIPES[flags])
    assert not outputs.exists()


@pytest.mark.parametrize(
    "flags",
    [
        "--scales 2,2",
        "--scales 2 --axes 7",
        "--crop 100000x100000",
        "--pad 2x2",
        "--mean 1,2,3,4,5",
        "--dtype int32",
        "--size 4x4 --layout hw",
        "--box 500,500,600,600",
    ],
)
def test_a_recipe_that_suits_other_inputs_fails_only_the_file(cli, picture, inputs, outputs, flags):
    picture(inputs / "a.png")
    run = cli("resize", inputs, "-o", outputs, *flags.split())
    assert run.returncode == 1 and "a.png" in run.stderr


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("", "give a command"),
        ("resiez", '"resize"'),
        ("resize IN/a.png", "--output"),
        ("resize -o OUT", "INPUT"),
        ("resize IN -o OUT.png", "output folder"),
        ("resize IN/a.png IN/a.png -o OUT.png", "output folder"),
        ("resize IN/a.png -o OUT.gif", "gif"),
        ("resize IN/a.png -o OUT.png --format npy", "contradicts"),
        ("resize IN -o IN/a.png/out", "not a folder"),
        ("resize IN/a.png -o -", "standard output"),
        ("resize IN -o OUT --shard 4/4", "from 0 to 3"),
        ("resize IN -o OUT --shard=-1/4", "from 0 to 3"),
        ("resize IN -o OUT --shard 0/0", "I/N"),
        ("resize IN -o OUT --shard 1", "I/N"),
        ("resize IN -o IN --shard 0/2", "also an input folder"),
        ("resize IN -o IN --resume", "also an input folder"),
        ("resize IN -o OUT --report IN/a.png", ".jsonl"),
        ("resize IN -o OUT --preset imagnet", 'did you mean "imagenet"'),
        ("resize --files-from IN/missing.txt -o OUT", "No such file"),
        ("resize --files-from IN/a.png -o OUT", "not a list"),
        ("resize --files-from IN -o OUT", "Is a directory"),
        ("resize --files-from /dev/null -o OUT.png", "output folder"),
        ("explain IN/a.png --shape 2,2", "--shape"),
        ("explain IN/a.png IN/b.png", "b.png"),
        ("explain --input-dtype uint8", "--shape"),
        ("explain --shape 2,-2", "shape"),
        ("explain --shape 2 --input-dtype string", "string"),
        ("explain --box 0,0,1,1", "--box"),
        ("bench", "INPUT"),
        ("bench IN/a.png --seconds -1", "--seconds"),
        ("bench IN/a.png --backend none", "none"),
    ],
)
def test_other_wrong_calls(cli, picture, inputs, outputs, call, words):
    picture(inputs / "a.png")
    places = {"IN": str(inputs), "OUT": str(outputs)}
    arguments = [re.sub("^(IN|OUT)", lambda found: places[found[0]], w) for w in call.split()]
    assert_wrong_call(cli(*arguments), words)
