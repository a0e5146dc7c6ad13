"""The package's committed and declared parts."""

import subprocess

import pytest

import halfpixel
from support.paths import ROOT, missing

PACKAGE = ROOT / "client/python"
OTHER_PROTOC = 3


def test_the_generated_code_is_current(tmp_path):
    done = subprocess.run([PACKAGE / "generate.sh", tmp_path], capture_output=True, text=True)
    if done.returncode == OTHER_PROTOC:
        missing("protoc 3.21")
    assert done.returncode == 0, done.stderr

    def generated(folder):
        paths = [*folder.glob("halfpixel/v1/*_pb2*"), folder / "halfpixel/_keywords.py"]
        return {path.name: path.read_text() for path in paths}

    if generated(tmp_path) != generated(PACKAGE / "src"):
        pytest.fail("the .proto files or options.json have changed; run client/python/generate.sh")


def test_the_version_is_the_server_s(client):
    assert halfpixel.__version__ == client.info().version


def test_importing_brings_no_optional_library_and_no_inference_protos(run_python):
    script = """
        import sys, halfpixel
        from google.protobuf import descriptor_pool

        print(sorted({"PIL", "ml_dtypes", "onnx", "torch"} & sys.modules.keys()))
        try:
            descriptor_pool.Default().FindMessageTypeByName("inference.ModelInferRequest")
        except KeyError:
            print("none")
    """
    assert run_python(script) == ["[]", "none"]
