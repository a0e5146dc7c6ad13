"""Each fixture is a function of an array and ONNX's own inputs and attributes, as keywords."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from support.client import tensor_info


def as_recipe(fields):
    switches = {n: bool(fields[n]) for n in ("antialias", "exclude_outside") if n in fields}
    return {"onnx": fields | switches}


def describe(x):
    return tensor_info(x.shape, "string" if x.dtype.kind == "S" else x.dtype)


@pytest.fixture(scope="session")
def resize(server):
    def call(x, precise=False, **fields):
        source = describe(x) if x.dtype.kind == "S" else np.asarray(x)
        return server.resize(source, as_recipe(fields) | {"precise": precise})

    return call


@pytest.fixture(scope="session")
def explain(server):
    """Gives the output's shape."""

    def call(x, **fields):
        (output,) = server.explain(describe(x), as_recipe(fields)).result.outputs
        return tuple(output.tensor.shape)

    return call


@pytest.fixture(scope="session")
def reference():
    """ONNX's reference implementation, run in float64."""

    def call(x, **fields):
        feeds = {"x": x.astype(np.float64)}
        roles = {"roi": np.float32, "scales": np.float32, "sizes": np.int64}
        feeds |= {role: dtype(fields.pop(role)) for role, dtype in roles.items() if role in fields}
        if "extrapolation_value" in fields:
            fields["extrapolation_value"] = float(fields["extrapolation_value"])
        names = [name if name in feeds else "" for name in ("x", *roles)]
        graph = helper.make_graph(
            [helper.make_node("Resize", names, ["y"], **fields)],
            "resize",
            [helper.make_tensor_value_info(name, TensorProto.UNDEFINED, None) for name in feeds],
            [helper.make_tensor_value_info("y", TensorProto.UNDEFINED, None)],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)])
        return ReferenceEvaluator(model).run(None, feeds)[0].astype(x.dtype)

    return call
