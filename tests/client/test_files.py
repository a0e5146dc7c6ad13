"""Which files `halfpixel resize` reads, and how it keeps them and its outputs safe."""

import fcntl
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.batches import contents, endless_run, read_report, run_with_file_limit, tree
from support.paths import BIN
from support.server import wait_until

SMALL = ("--size", "8x6")


def test_the_tree_is_mirrored_and_other_files_are_counted(succeed, picture, inputs, outputs):
    images = {"a.png", "with space.png", "写真/猫.png", "deep/er/a.png", "v1.2/b.c.png", "-x.png"}
    images.add("n" * 251 + ".png")
    for name in [*images, ".hidden.png", ".git/a.png"]:
        picture(inputs / name)
    (inputs / "notes.txt").write_text("BMW and other cars, none of them in a picture")
    os.mkfifo(inputs / "pipe.png")
    (inputs / "deep/loop").symlink_to(inputs)
    (inputs / "linked").symlink_to(inputs / "写真")
    summary = succeed("resize", inputs, "-o", outputs, *SMALL)
    assert tree(outputs) == images | {"linked/猫.png"}
    assert "8 files" in summary and "5 skipped" in summary


def test_a_bad_file_is_one_line_and_the_rest_finish(cli, where, picture, inputs, outputs):
    for name in ("a.png", "cut.jpg", "z.png"):
        picture(inputs / name)
    (inputs / "cut.jpg").write_bytes((inputs / "cut.jpg").read_bytes()[:-300])
    (inputs / "empty.png").touch()
    (inputs / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    (inputs / "text.PNG").write_text("not a picture")
    (inputs / "broken.png").symlink_to("nowhere")
    named = [inputs.parent / "missing.png", inputs.parent / "named.txt"]
    named[1].write_text("not a picture")

    run = cli("resize", inputs, *named, "-o", outputs, *SMALL, *where)
    assert run.returncode == 1
    bad = [inputs / n for n in ("cut.jpg", "empty.png", "phone.heic", "text.PNG", "broken.png")]
    lines = run.stderr.splitlines()
    assert sorted(line.split(": ")[2] for line in lines) == sorted(map(str, bad + named))
    assert tree(outputs) == {"a.png", "z.png"}
    assert "2 files" in run.stdout and "7 failed" in run.stdout


def test_names_cannot_forge_lines_or_drive_the_terminal(cli, inputs, outputs):
    (inputs / os.fsdecode("é\n\x1b[2J\u009b".encode() + b"\xff.png")).write_text("text")
    run = cli("resize", inputs, "-o", outputs)
    (line,) = run.stderr.splitlines()
    assert r"é\x0a\x1b[2J\xc2\x9b\xff.png" in line


def test_names_that_look_like_syntax(succeed, picture, inputs):
    picture(inputs / "[a,b]/info.png")
    picture(inputs / "-dash.png")
    picture(inputs / "info", format="PNG")
    succeed("resize", "-o", "[out]", "--", "-dash.png", "[a,b]", cwd=inputs)
    succeed("resize", "info", "-o", "x.png", cwd=inputs)
    assert tree(inputs / "[out]") == {"info.png", "-dash.png"}


def test_a_named_pipe_and_a_named_hidden_file_are_read(cli, picture, tmp_path):
    x = picture(tmp_path / ".a.png")
    call = ["resize", "/dev/stdin", tmp_path / ".a.png", "-o", tmp_path / "out"]
    cli(*call, input=(tmp_path / ".a.png").read_bytes(), text=False, check=True)
    for name in ("stdin.png", ".a.png"):
        assert np.array_equal(Image.open(tmp_path / "out" / name), x)


@pytest.mark.parametrize("route", ["same", "dotted", "folder", "symlink", "hard_link", "linked_in"])
def test_an_input_is_never_overwritten(cli, picture, inputs, tmp_path, route):
    source, alias = inputs / "a.png", inputs / "alias.png"
    picture(source)
    alias.hardlink_to(source) if route == "hard_link" else alias.symlink_to(source)
    (tmp_path / "linked").symlink_to(inputs)
    source, output = {
        "same": (source, source),
        "dotted": (source, inputs / ".." / inputs.name / "a.png"),
        "folder": (source, tmp_path / "linked"),
        "linked_in": (alias, source),
    }.get(route, (source, alias))
    before = contents(inputs)
    run = cli("resize", source, "-o", output, *SMALL)
    assert run.returncode == 1 and "is an input" in run.stderr
    assert contents(inputs) == before


def test_a_later_input_is_not_overwritten_either(cli, picture, inputs):
    picture(inputs / "a.jpg")
    picture(inputs / "a.png")
    picture(inputs / "b.jpg")
    before = contents(inputs)
    run = cli("resize", inputs, "-o", inputs, "--format", "png", *SMALL)
    assert run.returncode == 1 and run.stderr.count("is an input") == 2
    assert contents(inputs).items() > before.items()
    assert Image.open(inputs / "b.png").size == (8, 6)


def test_an_output_folder_inside_the_input_is_not_read_and_is_refreshed(succeed, picture, inputs):
    picture(inputs / "a.png")
    picture(inputs / "z/b.png")
    for width in (8, 9):
        succeed("resize", inputs, "-o", inputs / "z/out", "--size", f"{width}x6")
        assert tree(inputs / "z/out") == {"a.png", "z/b.png"}
        assert Image.open(inputs / "z/out/a.png").width == width


def test_inputs_that_would_share_an_output_are_reported(cli, picture, inputs, outputs):
    names = ["1/a.bmp", "1/a.c.png", "1/a.png", "1/sub/b.png", "2/c.png", "2/sub/b.png", "3/c.png"]
    pixels = {name: picture(inputs / name) for name in names}
    run = cli("resize", inputs / "1", inputs / "2", inputs / "3/c.png", "-o", outputs)
    assert run.returncode == 1
    pairs = [("1/a.png", "1/a.bmp"), ("2/sub/b.png", "1/sub/b.png"), ("3/c.png", "2/c.png")]
    for line, (loser, winner) in zip(sorted(run.stderr.splitlines()), pairs, strict=True):
        assert f"{inputs / loser}: " in line and line.endswith(str(inputs / winner))
        output = (outputs / winner[2:]).with_suffix(".png")
        assert np.array_equal(Image.open(output), pixels[winner])
    assert len(tree(outputs)) == 4


def test_two_paths_to_one_output_are_a_clash(cli, picture, inputs, outputs):
    """A file system that ignores case does the same to a.png and A.png."""
    pixels = {name: picture(inputs / name / "a.png") for name in ("x", "y")}
    (outputs / "x").mkdir(parents=True)
    (outputs / "y").symlink_to("x")
    for done in ("Resized 1 file", "1 failed"):
        run = cli("resize", inputs, "-o", outputs, "--resume")
        assert run.returncode == 1 and done in run.stdout
        (winner,) = (name for name in pixels if f"{inputs / name}/a.png: " not in run.stderr)
        assert np.array_equal(Image.open(outputs / "x/a.png"), pixels[winner])


@pytest.mark.parametrize("link", [Path.hardlink_to, Path.symlink_to])
def test_a_link_to_a_kept_output_is_no_clash(succeed, picture, inputs, outputs, link):
    picture(inputs / "a.png")
    succeed("resize", inputs, "-o", outputs)
    pixels = picture(inputs / "b.png")
    link(outputs / "b.png", outputs / "a.png")
    assert "1 already done" in succeed("resize", inputs, "-o", outputs, "--resume", "--overwrite")
    assert np.array_equal(Image.open(outputs / "b.png"), pixels)
    assert not np.array_equal(Image.open(outputs / "a.png"), pixels)


def test_a_file_named_twice_is_done_once(succeed, picture, inputs, outputs):
    picture(inputs / "a.png")
    assert "1 file " in succeed("resize", inputs, inputs / "a.png", "-o", outputs)


def test_a_failed_write_leaves_the_old_output_and_nothing_else(inputs, outputs):
    np.save(inputs / "large.npy", np.zeros(100_000, np.uint8))
    np.save(inputs / "small.npy", np.zeros(10, np.uint8))
    outputs.mkdir()
    (outputs / "large.npy").write_bytes(b"old")
    run = run_with_file_limit(4096, "resize", inputs, "-o", outputs, "--overwrite")
    assert run.returncode == 1
    (line,) = run.stderr.splitlines()
    assert f"cannot write {outputs / 'large.npy'}" in line
    assert tree(outputs) == {"large.npy", "small.npy"}
    assert (outputs / "large.npy").read_bytes() == b"old"


def test_a_full_disk_stops_the_run_and_resume_finishes_it(inputs, outputs, tmp_path):
    """On a real disk. test_resume.py has a simulated one, for systems that allow no mounts."""
    for index in range(200):
        np.save(inputs / f"{index:03}.npy", np.full(10_000, index, np.uint8))
    outputs.mkdir()
    script = """mount -t tmpfs -o size=128k none out || exit 77
        "$0" resize in -o out --report full.jsonl 2>errors; echo $?; cp -r out full
        mount -o remount,size=8m out && "$0" resize in -o out --resume; cp -r out whole"""
    call = ["unshare", "-rm", "sh", "-c", script, BIN / "halfpixel"]
    run = subprocess.run(call, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    if run.returncode == 77 or run.stderr.startswith("unshare:"):
        pytest.skip(f"this system lets no user mount a small disk: {run.stderr}")

    first, status, second = re.findall(r"(?m)^(?:Resized.*|\d+)$", run.stdout)
    assert status == "1" and "not tried" in first
    assert "the disk is full" in (tmp_path / "errors").read_text().splitlines()[-1]
    lines = read_report(tmp_path / "full.jsonl")
    written = {line["input"][3:] for line in lines if line["status"] == "ok"}
    assert {line.get("reason") for line in lines} == {None, "DISK_FULL"}
    assert contents(tmp_path / "full") == {n: (inputs / n).read_bytes() for n in written}
    assert f"{len(written)} already done" in second
    assert contents(tmp_path / "whole") == contents(inputs)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_whole_outputs_and_a_true_summary(inputs, outputs, number):
    for index in range(100):
        np.save(inputs / f"{index:03}.npy", np.full(1000, index, np.uint8))
    with endless_run(inputs, outputs, "--scales", "1000", stdout=subprocess.PIPE) as (process, _):
        wait_until(lambda: any(outputs.glob("*.npy")))
        process.send_signal(number)
        summary, errors = process.communicate(timeout=30)
    assert process.returncode == -number and errors.endswith(b"interrupted\n")
    counts = re.search(rb"Resized (\d+) .*, (\d+) not tried\n\Z", summary).groups()
    assert [*map(int, counts)] == [len(tree(outputs)), 101 - len(tree(outputs))]
    for name in tree(outputs):
        assert np.array_equal(np.load(outputs / name), np.full(1_000_000, int(name[:3])))


@pytest.mark.parametrize("reader", ["stuck", "gone"])
def test_an_interrupt_does_not_depend_on_a_reader_of_the_summary(inputs, outputs, reader):
    out, into = os.pipe()
    os.write(into, bytes(fcntl.fcntl(into, fcntl.F_GETPIPE_SZ)))
    with endless_run(inputs, outputs, stdout=into) as (process, pipe), pipe.open("wb"):
        process.send_signal(signal.SIGINT)
        if reader == "gone":
            assert b"interrupted" in process.stderr.readline()
            os.dup2(into, out)  # Closes the reading end.
        assert process.wait(30) == -signal.SIGINT
    os.close(out)
    os.close(into)


def test_a_lost_server_ends_the_run_with_one_error(start_server, picture, inputs, outputs):
    server = start_server()
    picture(inputs.parent / "a.png")
    with endless_run(inputs, outputs, "--server", server.address) as (process, pipe):
        with pipe.open("wb") as last_input:
            server.stop()
            last_input.write((inputs.parent / "a.png").read_bytes())
        (line,) = process.communicate(timeout=30)[1].splitlines()
    assert process.returncode == 1 and b"lost the server" in line


def peak_mib_of(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def test_memory_does_not_grow_with_the_folder(tmp_path, outputs):
    np.save(tmp_path / "x.npy", np.zeros((2000, 2000), np.uint8))

    def peak_mib(count):
        folder = tmp_path / str(count)
        folder.mkdir()
        for index in range(count):
            (folder / f"{index}.npy").hardlink_to(tmp_path / "x.npy")
        # Opening the pipe waits until the program has read all the files and come to it.
        with endless_run(folder, outputs, "--sizes", "4,4") as (process, pipe), pipe.open("wb"):
            return peak_mib_of(process)

    assert peak_mib(280) - peak_mib(80) < 200  # Holding the extra inputs would take 760.


def test_memory_does_not_grow_with_the_number_of_names(inputs, tmp_path):
    def peak_mib(count):
        # The names lead nowhere, but they are sorted after the pipe, where the run waits.
        names = "".join(f"z/{index * 7919 % count:0100}.png\n" for index in range(count))
        (tmp_path / "list").write_text(names)
        call = (inputs, tmp_path / "out", "--files-from", tmp_path / "list")
        with endless_run(*call) as (process, pipe), pipe.open("wb"):
            pipe.unlink()
            return peak_mib_of(process)

    assert peak_mib(100_000) - peak_mib(10_000) < 4  # The extra names alone take 9.
