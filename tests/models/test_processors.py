"""Presets and imported configs against the processors that they stand in for."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download
from torchvision import models

FAMILIES = [
    *("Beit", "Bit", "Blip", "ChineseCLIP", "CLIP", "ConditionalDetr", "ConvNext"),
    *("DeformableDetr", "DeiT", "Detr", "GroundingDino", "MobileNetV1", "MobileNetV2", "OwlViT"),
    *("Pvt", "Qwen2VL", "RTDetr", "Sam", "Segformer", "Siglip", "ViT"),
]
CONFIGS = {
    "clip-224": "CLIP",
    "convnext-224": "ConvNext",
    "detr-resnet-50": "Detr",
    "dinov2-small": "Bit",
    "florence-2": "CLIP",
    "qwen2.5-vl-7b": "Qwen2VL",
    "segformer-384": "Segformer",
    "siglip-224": "Siglip",
    "vit-224": "ViT",
    "vit-untyped": "ViT",
}
both_libraries = pytest.mark.parametrize("like", ["pillow", "torch"])


def processor(family, config, like="torch"):
    """In transformers 5, the plain class is the fast one."""
    name = f"{family}ImageProcessor{'Pil' if like == 'pillow' else ''}"
    # Qwen's constructor writes into its class's default size.
    kind = getattr(transformers, name)
    return kind.from_dict(copy.deepcopy({"size": kind.size} | config))


def auto_processor(family, config, folder):
    config = {"image_processor_type": f"{family}ImageProcessor"} | config
    (folder / "preprocessor_config.json").write_text(json.dumps(config))
    return transformers.AutoImageProcessor.from_pretrained(folder)


def pixel_values(processor):
    def reference(image):
        values = processor(image, return_tensors="np")["pixel_values"]
        return values[0] if values.ndim == 4 else values

    return reference


def imported(server, family, config, like):
    name = f"{family}ImageProcessor{'Pil' if like == 'pillow' else ''}"
    return server.import_recipe(json.dumps(config).encode(), processor_class=name).recipe


def hub_config(model):
    return json.loads(Path(hf_hub_download(model, "preprocessor_config.json")).read_text())


def test_imagenet_preset(assert_matches, photos):
    assert_matches(photos, models.ResNet50_Weights.IMAGENET1K_V1.transforms(), preset="imagenet")


@pytest.mark.parametrize(
    ("preset", "family", "config"),
    [
        ("clip", "CLIP", {}),
        ("siglip", "Siglip", {}),
        ("vit", "ViT", "google/vit-base-patch16-224"),
        ("dinov2", "Bit", "facebook/dinov2-small"),
        ("detr", "Detr", "facebook/detr-resnet-50"),
        ("qwen2-vl", "Qwen2VL", {"max_pixels": 12845056}),
    ],
)
def test_preset(assert_matches, photos, transparent, tmp_path, preset, family, config):
    config = hub_config(config) if isinstance(config, str) else config
    assert_matches(photos, pixel_values(auto_processor(family, config, tmp_path)), preset=preset)
    converting = auto_processor(family, config | {"do_convert_rgb": True}, tmp_path)
    assert_matches(transparent, pixel_values(converting), preset=preset)


def test_sam_preset_resizes_with_pillow_as_the_original_does(assert_matches, photos):
    assert_matches(photos, pixel_values(processor("Sam", {}, "pillow")), preset="sam")


@pytest.mark.parametrize("name", [name for name in CONFIGS if name != "vit-untyped"])
def test_real_config_with_no_further_flag(server, assert_matches, photos, test_data, name):
    path = test_data / f"preprocessor-configs/{name}.json"
    # These name a class that is gone, so the library goes by the model's own config.
    model_type = {"convnext-224": "convnext", "qwen2.5-vl-7b": "qwen2_5_vl"}.get(name)
    config = model_type and transformers.AutoConfig.for_model(model_type)
    real = transformers.AutoImageProcessor.from_pretrained(path, config=config)
    assert_matches(
        photos, pixel_values(real), recipe=server.import_recipe(path.read_bytes()).recipe
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_transparency(server, assert_matches, transparent, tmp_path, family):
    config = {"do_convert_rgb": True}
    reference = pixel_values(auto_processor(family, config, tmp_path))
    assert_matches(transparent, reference, recipe=imported(server, family, config, "torch"))


@both_libraries
@pytest.mark.parametrize("name", CONFIGS)
def test_real_config(server, assert_matches, photos, test_data, name, like):
    document = (test_data / f"preprocessor-configs/{name}.json").read_bytes()
    options = {"processor_class": "ViTImageProcessor"} if name == "vit-untyped" else {}
    recipe = server.import_recipe(document, **options).recipe
    reference = pixel_values(processor(CONFIGS[name], json.loads(document), like))
    assert_matches(photos, reference, recipe=recipe, overrides={"spatial": {"like": like}})


@both_libraries
@pytest.mark.parametrize("family", FAMILIES)
def test_family_defaults(server, assert_matches, photos, family, like):
    real = processor(family, {}, like)
    recipe = imported(server, family, {}, like)
    assert_matches(photos, pixel_values(real), recipe=recipe)
    assert imported(server, family, json.loads(real.to_json_string()), like) == recipe


def variants():
    for family in FAMILIES:
        if family not in ("Qwen2VL", "RTDetr", "Sam"):
            yield family, {"size": 300}
        if family not in ("Qwen2VL", "ConvNext", "Sam"):
            padded = {"do_pad": True, "pad_size": {"height": 330, "width": 320}}
            yield family, {"size": {"height": 290, "width": 310}} | padded
    yield "ViT", {"resample": 0, "size": [97, 131]}
    yield "ViT", {"do_center_crop": True, "crop_size": 101, "image_mean": 0.25, "image_std": 0.5}
    yield "CLIP", {"do_center_crop": None, "do_normalize": None}
    yield "CLIP", {"use_square_size": True, "size": 336}
    yield "CLIP", {"resample": 1}
    yield "Blip", {"size": 384, "size_divisor": 32, "do_pad": True}
    yield "ViT", {"keep_aspect_ratio": True, "crop_pct": 0.9, "data_format": "channels_last"}
    yield "OwlViT", {"rescale": False, "do_normalize": False}
    yield "Segformer", {"do_center_crop": True, "crop_size": 100}
    yield "Detr", {"do_center_crop": True, "crop_size": 100}
    yield "ConvNext", {"size": 225, "do_center_crop": True, "crop_size": 101}
    yield "ConvNext", {"size": 400, "do_center_crop": True, "crop_size": 101}
    yield "CLIP", {"size": {"shortest_edge": 300, "longest_edge": 380}}
    yield "Beit", {"do_center_crop": True, "size": 256, "do_reduce_labels": True}
    yield "OwlViT", {"do_center_crop": True, "size": 800}
    yield "Blip", {"do_resize": False, "do_rescale": False, "do_normalize": False}
    yield "ConvNext", {"size": 288, "crop_pct": 0.95}
    yield "Detr", {"size": 480, "max_size": 600}
    yield "RTDetr", {"do_normalize": True}
    yield "Sam", {"size": {"longest_edge": 500}, "pad_size": {"height": 512, "width": 512}}


@both_libraries
@pytest.mark.parametrize(("family", "config"), list(variants()), ids=str)
def test_family_options(server, assert_matches, photos, family, config, like):
    reference = pixel_values(processor(family, config, like))
    assert_matches(photos[::6], reference, recipe=imported(server, family, config, like))


@both_libraries
@pytest.mark.parametrize("family", ["Qwen2_5_VL", "Qwen3VL"])
def test_later_qwen_models_and_their_grid(server, assert_matches, photos, family, like):
    config = {"size": {"shortest_edge": 250_000, "longest_edge": 500_000}, "patch_size": 16}
    config |= {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    real, recipe = processor("Qwen2VL", config, like), imported(server, family, config, like)
    assert_matches(photos, pixel_values(real), recipe=recipe)
    for file, image in photos[::6]:
        grid = server.explain(file, recipe).result.outputs[0].geometry.patch_grid
        assert grid == real(image)["image_grid_thw"][0].tolist()


@both_libraries
@pytest.mark.parametrize(
    ("name", "family"),
    [("google/vit-base-patch16-224", "ViT"), ("microsoft/resnet-50", "ConvNext")],
)
def test_same_logits(server, photos, name, family, like):
    model = transformers.AutoModelForImageClassification.from_pretrained(name).eval()
    backend = "pil" if like == "pillow" else "torchvision"
    own = transformers.AutoImageProcessor.from_pretrained(name, backend=backend)
    recipe = imported(server, family, hub_config(name), like)
    ours = torch.from_numpy(np.stack([server.resize(file, recipe) for file, _ in photos]))
    theirs = own([image for _, image in photos], return_tensors="pt")["pixel_values"]
    with torch.inference_mode():
        assert (model(ours).logits - model(theirs).logits).abs().max() <= 1e-4
