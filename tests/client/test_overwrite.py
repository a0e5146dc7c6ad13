"""`halfpixel resize` replaces and removes only its own unchanged outputs."""

import itertools
import os
import shutil
import signal
import subprocess

import numpy as np
import pytest
from PIL import Image

from support.batches import contents, read_report, tree
from support.paths import BIN

SMALL = ("--size", "8x6")


def boxes(count):
    return [word for box in range(count) for word in ("--box", f"0,0,{box + 1},9")]


@pytest.fixture
def resize(cli, environment, inputs):
    """Runs beside `in` and `out`, on both kinds of file system. Keywords are for file_system.c."""

    def run(*args, status=0, **settings):
        done = cli("resize", *args, cwd=inputs.parent, env=environment | settings)
        assert status is None or done.returncode == status, done.stderr
        return done

    return run


@pytest.mark.parametrize("flags", [[], ["--resume"], ["--dry-run"]], ids=str)
def test_swapped_arguments_destroy_nothing(resize, picture, inputs, outputs, flags):
    for name in ("a.jpg", "sub/b.png"):
        picture(inputs / name)
    before = contents(inputs)
    resize("in", "-o", "out", *SMALL)
    run = resize("out", "-o", "in", "--fit", 4, "--report", "r.jsonl", *flags, status=1)
    assert ["--overwrite" in line for line in run.stderr.splitlines()] == [True, True]
    assert {line.get("reason") for line in read_report(inputs.parent / "r.jsonl")} <= {
        "OUTPUT_TAKEN",
        "HIDDEN",
    }
    assert contents(inputs) == before


def test_an_unrelated_file_needs_overwrite_or_its_own_name(resize, picture, inputs):
    picture(inputs / "a.png")
    for call in (["-o", "in", "--format", "jpg", "--overwrite"], ["-o", "in/a.jpg"]):
        picture(inputs / "a.jpg")
        before = contents(inputs)
        resize("in/a.png", "-o", "in", "--format", "jpg", status=1)
        assert contents(inputs) == before
        resize("in/a.png", *call, *SMALL)
        assert Image.open(inputs / "a.jpg").size == (8, 6)
    assert "is an input" in resize("in/a.png", "-o", "in", "--overwrite", status=1).stderr


def test_the_numbered_forms_of_a_named_file_are_protected(resize, picture, inputs, outputs):
    picture(inputs / "a.png")
    for _ in range(2):
        resize("in/a.png", "-o", "out/x.png", *boxes(2))
    (outputs / "x_2.png").write_text("mine")
    assert "--overwrite" in resize("in/a.png", "-o", "out/x.png", *boxes(3), status=1).stderr
    assert contents(outputs) == {"x_2.png": b"mine"}


@pytest.mark.parametrize("change", ["edited", "empty", "renamed", "link", "broken_link"])
def test_a_changed_output_is_the_users(resize, picture, inputs, outputs, change):
    picture(inputs / "a.png")
    picture(inputs / "b.png")
    resize("in", "-o", "out")
    output = outputs / "a.png"
    if change == "renamed":
        (outputs / "b.png").rename(output)
    elif change.endswith("link"):
        output.rename(outputs / "kept.png")
        output.symlink_to("kept.png" if change == "link" else "nowhere")
    else:
        output.write_text("retouched" if change == "edited" else "")
    before = output.lstat()
    assert "--overwrite" in resize("in/a.png", "-o", "out", *SMALL, status=1).stderr
    resize("in/a.png", "-o", "out", "--crop", 999, "--overwrite", status=1)  # The input fails.
    assert (output.lstat().st_ino, output.lstat().st_ctime_ns) == (
        before.st_ino,
        before.st_ctime_ns,
    )

    resize("in/a.png", "-o", "out", *SMALL, "--overwrite")
    assert not output.is_symlink() and Image.open(output).size == (8, 6)
    assert not change.endswith("link") or Image.open(outputs / "kept.png").size == (64, 48)


def test_our_outputs_are_known_from_a_pipe_and_after_a_copy(
    cli, resize, environment, picture, inputs, outputs
):
    picture(inputs / "a.png")
    for _ in range(2):
        data = (inputs / "a.png").read_bytes()
        cli(
            "resize",
            "/dev/stdin",
            "-o",
            outputs,
            input=data,
            text=False,
            env=environment,
            check=True,
        )
    resize("in", "-o", "out")
    shutil.copytree(outputs, outputs.with_name("copy"))
    resize("in", "-o", "copy", *SMALL)


def test_an_attribute_holds_whichever_folder_is_named(succeed, picture, inputs, outputs):
    picture(inputs / "sub/a.png")
    succeed("resize", inputs, "-o", outputs)
    if any(outputs.glob(".halfpixel-resume-*")):
        pytest.skip("this file system has no extended attributes")
    succeed("resize", inputs / "sub", "-o", outputs / "sub")
    succeed("resize", inputs, "-o", outputs)


@pytest.mark.parametrize("earlier", ["none", "same", "boxes"])
def test_a_file_that_arrives_at_any_moment_survives(resize, picture, inputs, outputs, earlier):
    picture(inputs / "a.png")
    intruder = inputs.with_name("intruder")
    target = outputs / ("a_1.png" if earlier == "boxes" else "a.png")
    for moment in range(1, 30):
        shutil.rmtree(outputs, ignore_errors=True)
        if earlier != "none":
            resize("in", "-o", "out", *boxes(2 if earlier == "boxes" else 0))
        intruder.write_text("mine")
        settings = {"INTRUDE_AT": str(moment), "INTRUDER": str(intruder), "TARGET": str(target)}
        resize("in", "-o", "out", *SMALL, status=None, **settings)
        if intruder.exists():  # The run has fewer moments.
            break
        assert target.read_bytes() == b"mine" and tree(outputs) <= {"a.png", target.name}
    assert 2 < moment < 29


def test_a_file_that_arrives_just_before_a_kill_is_no_leftover(resize, picture, inputs, outputs):
    picture(inputs / "a.png")
    intruder = inputs.with_name("intruder")
    for moment in itertools.count(1):
        shutil.rmtree(outputs, ignore_errors=True)
        resize("in", "-o", "out")
        intruder.write_text("mine")
        settings = {"INTRUDER": str(intruder), "TARGET": str(outputs / "a.png")}
        moments = {"INTRUDE_AT": str(moment), "KILL_AT": str(moment + 1)}
        resize("in", "-o", "out", status=None, **settings, **moments)
        if intruder.exists():
            break
        resize("in", "-o", "out", "--resume", status=None)
        assert b"mine" in contents(outputs).values()
    assert moment > 4


def test_a_kill_while_replacing_needs_no_overwrite(resize, picture, inputs, outputs):
    picture(inputs / "a.png")
    for moment in itertools.count(1):
        resize("in", "-o", "out")
        run = resize("in", "-o", "out", *SMALL, status=None, KILL_AT=str(moment))
        if run.returncode != -signal.SIGKILL:
            break
        resize("in", "-o", "out", *SMALL, "--resume")
        assert tree(outputs) == {"a.png"} and Image.open(outputs / "a.png").size == (8, 6)
    assert moment > 4


def test_a_file_system_without_hard_links(resize, picture, inputs, outputs):
    picture(inputs / "a.png")
    for flags in (boxes(2), [], SMALL):
        resize("in", "-o", "out", *flags, NO_LINKS="1")
    assert tree(outputs) == {"a.png"} and Image.open(outputs / "a.png").size == (8, 6)


@pytest.mark.parametrize("flags", [[], ["--format", "npy"], boxes(2), ["--resume"]], ids=str)
def test_a_failed_input_loses_its_outputs_unless_missing(resize, picture, inputs, outputs, flags):
    for name in ("cut.jpg", "empty.png", "text.bmp", "good.png", "gone.png"):
        picture(inputs / name)
    picture(inputs / "misnamed.jpg", format="WEBP")
    np.save(inputs / "tensor.npy", np.zeros((20, 20), np.uint8))
    resize("in", "-o", "out", *flags)
    before = contents(outputs)
    for name in ("cut.jpg", "tensor.npy"):
        os.truncate(inputs / name, 300)
    for name in ("empty.png", "misnamed.jpg"):
        os.truncate(inputs / name, 0)
    (inputs / "text.bmp").write_text("words")
    (inputs / "gone.png").unlink()

    good = {name for name in before if name.startswith(("good", "gone"))}
    call = ("in", "in/gone.png", "-o", "out", *flags)
    lines = resize(*call, "--dry-run", status=1).stdout.splitlines()
    foretold = {line.removeprefix("remove out/") for line in lines if line.startswith("remove ")}
    assert foretold >= {name for name in before if name.startswith("empty")}
    assert contents(outputs) == before
    assert f"removed {len(before) - len(good)} old outputs" in resize(*call, status=1).stdout
    assert tree(outputs) == good


def test_a_failure_spares_the_outputs_of_other_inputs(resize, picture, inputs, outputs):
    picture(inputs / "a.png")
    resize("in", "-o", "out", "--format", "npy")
    (inputs / "a.jpg").write_text("words")
    resize("in/a.jpg", "typo/a.png", "-o", "out", "--format", "npy", status=1)
    resize("in/a.png", "-o", "out", "--format", "webp", "--crop", 999, status=1)
    assert tree(outputs) == {"a.npy"}


def test_an_output_that_is_now_an_input_is_not_removed(resize, picture, inputs, outputs):
    picture(inputs / "a.png")
    resize("in", "-o", "out")
    (inputs / "a.png").write_text("words")
    resize("in/a.png", "out/a.png", "-o", "out", status=1)
    assert tree(outputs) == {"a.png"}


def test_fewer_boxes_leave_no_old_ones(resize, picture, inputs, outputs):
    picture(inputs / "a.png")
    resize("in", "-o", "out", *boxes(9))
    for box in (3, 4, 5):
        (outputs / f"a_{box}.png").unlink()
    (outputs / "a_7.png").write_text("mine")
    for count, names in [(2, {"a_0.png", "a_1.png"}), (1, {"a.png"}), (2, {"a_0.png", "a_1.png"})]:
        resize("in", "-o", "out", *boxes(count))
        assert tree(outputs) == {*names, "a_7.png"}


def test_an_input_named_like_a_box_keeps_its_output(resize, picture, inputs, outputs):
    for name in ("a.png", "a_0.png", "a_1.png"):
        picture(inputs / name)
    for source in ("in", "in/a.png"):
        resize(source, "-o", "out")
        assert tree(outputs) == tree(inputs)


def test_runs_into_one_folder_do_not_clash(environment, inputs, outputs):
    for index in range(400):
        np.save(inputs / f"{index}.npy", np.full(10, index, np.int32))
    call = [BIN / "halfpixel", "resize", inputs, "-o", outputs]
    options = {"env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    for _ in range(2):
        runs = [subprocess.Popen(call + flags, **options) for flags in ([], [], ["--resume"])]
        assert [run.communicate(timeout=120)[1] for run in runs] == [b""] * 3
        assert [run.returncode for run in runs] == [0] * 3
        assert contents(outputs) == contents(inputs)


@pytest.mark.parametrize("flags", [[], ["--dry-run"]], ids=str)
@pytest.mark.parametrize("folder", ["out", "out/new"])
def test_a_folder_that_cannot_be_written_is_one_error(resize, inputs, outputs, folder, flags):
    outputs.mkdir()
    for index in range(200):
        np.save(inputs / f"{index}.npy", np.zeros(1, np.uint8))
    run = resize("in", "-o", folder, *flags, status=1, READ_ONLY="out")
    (line,) = run.stderr.splitlines()
    assert line.endswith(f"cannot write in the folder {folder}: Read-only file system")
    assert "200 not tried" in run.stdout


def test_a_folder_that_cannot_be_made_is_one_error(resize, picture, inputs):
    picture(inputs / "a.png")
    picture(inputs / "b.png")
    (line,) = resize("in", "-o", "n" * 300, status=1).stderr.splitlines()
    assert "cannot write in the folder" in line


def test_a_report_replaces_only_a_report(resize, picture, inputs):
    picture(inputs / "a.png")
    report = inputs.with_name("labels.jsonl")
    report.write_text('{"version":1,"label":"cat"}\n')
    call = ("in", "-o", "out", "--report", report)
    assert "--overwrite" in resize(*call, status=2).stderr and "cat" in report.read_text()
    for flags in (["--overwrite"], []):
        resize(*call, *flags)
        assert [line["status"] for line in read_report(report)] == ["ok"]
