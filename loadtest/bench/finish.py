"""The step from a resized image to a model's input, as the peers do it, and the way back."""

from collections.abc import Callable

import cv2
import numpy as np

from bench.workloads import Array, Workload

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
CROP_SIDE = 224
LETTERBOX_SIDE = 640
LETTERBOX_FILL = 114


def makes_model_input(w: Workload) -> bool:
    return w.finish in ("normalise", "imagenet", "letterbox")


def gain_and_bias(w: Workload) -> tuple[Array, Array]:
    """Each of shape (3, 1, 1)."""
    mean, std = ((0, 0, 0), (1, 1, 1)) if w.finish == "letterbox" else (MEAN, STD)
    spread = np.reshape(std, (3, 1, 1))
    return 1 / (255 * spread), -np.reshape(mean, (3, 1, 1)) / spread


def final_shape(w: Workload) -> tuple[int, ...]:
    if not makes_model_input(w):
        return w.shape_out
    side = {"imagenet": CROP_SIDE, "letterbox": LETTERBOX_SIDE}.get(w.finish)
    return (3, side, side) if side else (3, *w.size_out)


def crop_window(w: Workload) -> tuple[slice, ...]:
    if w.finish != "imagenet":
        return (slice(None), slice(None))
    starts = (round((length - CROP_SIDE) / 2) for length in w.size_out)
    return tuple(slice(start, start + CROP_SIDE) for start in starts)


def picture_rows(w: Workload) -> slice:
    """The rows of the model's input that are not padding."""
    bar = (LETTERBOX_SIDE - w.size_out[0]) // 2
    return slice(bar, bar + w.size_out[0]) if w.finish == "letterbox" else slice(None)


def finisher(w: Workload) -> Callable[[Array], Array]:
    """From u8 HWC to f32 CHW, into a reused output whose padding is filled only once."""
    if not makes_model_input(w):
        return lambda image: image
    window = crop_window(w)
    out = np.full(final_shape(w), LETTERBOX_FILL / 255, np.float32)
    targets = list(out[:, picture_rows(w)])
    planes = [np.empty(target.shape, np.uint8) for target in targets]
    gains, biases = (values.ravel().tolist() for values in gain_and_bias(w))

    def finish(image: Array) -> Array:
        cv2.split(image[window], planes)
        for plane, target, gain, bias in zip(planes, targets, gains, biases, strict=True):
            np.copyto(target, plane)
            target *= gain
            if bias:
                target += bias
        return out

    return finish


def to_samples(w: Workload, result: Array) -> Array:
    """A final result in float64, with any normalisation undone and the channels back in place."""
    samples = result.reshape(final_shape(w)).astype(np.float64)
    if not makes_model_input(w):
        return samples
    gain, bias = gain_and_bias(w)
    return np.moveaxis((samples - bias) / gain, 0, -1)
