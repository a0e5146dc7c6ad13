"""ONNX Runtime: a one-node session with bound input and output."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnxruntime as ort
from onnx import TensorProto, helper, numpy_helper

from bench.finish import gain_and_bias
from bench.peers.entry import Entry
from bench.recipes import onnx_attributes
from bench.workloads import Array, Workload


def entries(w: Workload, data: Array) -> Iterator[Entry]:
    channels_last = w.source == "image" and w.channels > 1
    if not _supports(w, channels_last):
        return
    if channels_last:
        x, sizes = data[None], (1, *w.shape_out)
    else:  # grey images and signals run fastest as NCHW
        lead = (1, w.channels, 1) if len(w.size_in) == 1 else (1, w.channels)
        x, sizes = data.reshape(*lead, *w.size_in), (*lead, *w.size_out)
    normalises = w.finish == "normalise"
    out = np.empty((1, 3, *w.size_out), np.float32) if normalises else np.empty(sizes, x.dtype)

    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    session = ort.InferenceSession(_model(w, x, sizes, out), options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_output("y", "cpu", 0, out.dtype, out.shape, out.ctypes.data)
    yield Entry("ONNX Runtime", lambda: session.run_with_iobinding(binding), lambda _: out)


def _supports(w: Workload, channels_last: bool) -> bool:
    if w.source == "jpeg" or w.kernel == "lanczos3" or w.type not in ("u8", "i8", "f16", "f32"):
        return False
    if w.kernel == "cubic" and not w.antialias:
        return not w.shrinks_without_antialias if channels_last else not w.is_integer
    return True


def _model(w: Workload, x: Array, sizes: tuple[int, ...], out: Array) -> Any:
    constants: dict[str, Array] = {"sizes": np.array(sizes, np.int64)}
    resized = "resized" if w.finish == "normalise" else "y"
    nodes = [helper.make_node("Resize", ["x", "", "", "sizes"], [resized], **onnx_attributes(w))]
    if w.finish == "normalise":
        constants["gain"], constants["bias"] = (a.astype(np.float32) for a in gain_and_bias(w))
        nodes += [
            helper.make_node("Transpose", ["resized"], ["planar"], perm=[0, 3, 1, 2]),
            helper.make_node("Cast", ["planar"], ["real"], to=TensorProto.FLOAT),
            helper.make_node("Mul", ["real", "gain"], ["scaled"]),
            helper.make_node("Add", ["scaled", "bias"], ["y"]),
        ]
    values = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "resize", [_describe("x", x)], [_describe("y", out)], values)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
    return model.SerializeToString()


def _describe(name: str, a: Array) -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
