"""Lists of files, shards, reports, dry runs and progress."""

import base64
import fcntl
import hashlib
import json
import os
import pty
import re
import select
import struct
import subprocess
import termios

import numpy as np
import pytest
from PIL import Image

from support.batches import contents, endless_run, read_report, run_with_file_limit, tree
from support.paths import BIN
from support.server import wait_until

SMALL = ("--size", "8x6")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\0"])
def test_a_list_keeps_its_folders(succeed, picture, inputs, outputs, tmp_path, end):
    kept = [
        "a.png",
        "with space/a.png",
        "写真/猫.png",
        *(["line\nbreak.png"] if end == "\0" else []),
    ]
    for name in [*kept, "unlisted.png", "dot/b.png", ".hidden.png", "../up/c.png", "far/d.png"]:
        picture(inputs / name)
    (inputs / "notes.txt").write_text("words")
    names = [*reversed(kept), "", "./dot/b.png", "../up/c.png", str(inputs / "far/d.png")]
    skipped = [".hidden.png", "notes.txt", "dot", "./a.png"]
    call = ("resize", "--files-from", "-", "-o", outputs)
    summary = succeed(*call, input=end.join(names + skipped), cwd=inputs)
    assert tree(outputs) == {*kept, "dot/b.png", "up/c.png", str(inputs / "far/d.png")[1:]}
    assert "4 skipped" in summary


@pytest.mark.parametrize("end", ["\r\n", "\0"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_list_as_windows_saves_it(cli, picture, inputs, outputs, encoding, end):
    names = ["a.png", "\u010a\u0a0d Größe/📷.png", "last.png"]  # The bytes of CR and LF are inside.
    for name in names:
        picture(inputs / name)
    # Some of these are cut in two where one read ends and the next begins.
    hidden = "." + "📷" * 50
    (inputs / hidden).touch()
    text = "\ufeff" + end.join([names[0], "", " \t", names[1], *[hidden] * 2000, "", names[2]])
    call = ("resize", "--files-from", "-", "-o", outputs)
    run = cli(*call, input=text.encode(encoding), text=False, cwd=inputs)
    assert (run.returncode, run.stderr) == (0, b"") and b"2000 skipped" in run.stdout
    assert tree(outputs) == set(names)


@pytest.mark.parametrize("end", [b"\n", b"\0"])
def test_a_list_with_no_mark_is_taken_as_bytes(cli, picture, inputs, outputs, end):
    name = b"\xff\xc3 caf\xe9.png"
    picture(inputs / os.fsdecode(name))
    call = ("resize", "--files-from", "-", "-o", outputs)
    cli(*call, input=name + end, text=False, cwd=inputs, check=True)
    assert tree(outputs) == {os.fsdecode(name)}


@pytest.mark.parametrize("tail", [b"a", b"\x00\xd8a\x00"], ids=["cut", "lone_surrogate"])
def test_a_list_with_damaged_text_is_refused(cli, picture, inputs, outputs, tail):
    picture(inputs / "a.png")
    names = "\ufeffa.png\n".encode("utf-16-le") + tail
    run = cli("resize", "--files-from", "-", "-o", outputs, input=names, text=False, cwd=inputs)
    assert run.returncode == 2 and b"not valid UTF-16LE" in run.stderr and not outputs.exists()


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_no_mark_is_refused_by_name(cli, inputs, outputs, encoding):
    names = "a.png\r\nb.png\r\n".encode(encoding)
    run = cli("resize", "--files-from", "-", "-o", outputs, input=names, text=False, cwd=inputs)
    assert run.returncode == 2 and b"UTF-16" in run.stderr


def test_lists_with_marks_may_be_joined(succeed, picture, inputs, outputs):
    for name in ("a.png", "b.png"):
        picture(inputs / name)
    names = "\ufeffa.png\r\n\ufeffb.png\r\n"
    succeed("resize", "--files-from", "-", "-o", outputs, input=names, cwd=inputs)
    assert tree(outputs) == {"a.png", "b.png"}


def test_spaces_after_a_name_are_padding_unless_a_file_has_them(succeed, picture, inputs, outputs):
    for name in ("a.png", "b.png", "b.png "):
        picture(inputs / name, format="PNG")
    succeed("resize", "--files-from", "-", "-o", outputs, input="a.png  \r\nb.png \r\n", cwd=inputs)
    assert tree(outputs) == {"a.png", "b.png .png"}


def test_a_listed_name_that_is_not_found_is_shown_exactly(cli, picture, inputs, outputs):
    picture(inputs / "a.png")
    run = cli("resize", "--files-from", "-", "-o", outputs, input="b.png \n\ufeffc.png", cwd=inputs)
    assert run.returncode == 1
    assert [line.split(": ")[2] for line in run.stderr.splitlines()] == [
        '"b.png "',
        r'"\xef\xbb\xbfc.png"',
    ]


def test_absolute_names_in_a_list_do_not_clash(succeed, picture, inputs, outputs):
    pixels = {inputs / name: picture(inputs / name) for name in ("cats/1.png", "dogs/1.png")}
    names = [*map(str, pixels), f"/..{inputs}/dogs/../cats/1.png"]
    succeed("resize", "--files-from", "-", "-o", outputs, input="\n".join(names))
    assert len(tree(outputs)) == 2
    for path, expected in pixels.items():
        assert np.array_equal(Image.open(f"{outputs}{path}"), expected)


def test_a_list_has_the_same_safeguards(cli, picture, inputs):
    for name in ("a.jpg", "a.png", "b.png", "c.png"):
        picture(inputs / name)
    (inputs / "out").mkdir()
    np.save(inputs / "out/c.npy", np.zeros((4, 4), np.uint8))
    hidden = "." * 200
    (inputs / hidden).touch()
    before = contents(inputs)
    filler = [hidden] * 10_000  # More than memory holds.
    (inputs.parent / "list").write_text("\n".join(["a.png", *filler, "gone", "c.png", "out/c.npy"]))
    call = ("resize", "a.jpg", "--files-from", "../list", "-o", "out", "--format", "npy")
    run = cli(*call, cwd=inputs)
    assert run.returncode == 1
    assert [line.split(": ", 2)[2] for line in run.stderr.splitlines()] == [
        "a.png: not written: out/a.npy is the output of a.jpg",
        "c.png: not written: out/c.npy is an input, and inputs are never overwritten",
        '"gone": No such file or directory',
    ]
    assert contents(inputs).items() > before.items()
    assert "is an input" in cli(*call, "--report", "../list", cwd=inputs).stderr


def shard_of(stem, count):
    return int(hashlib.sha256(stem.encode() + b"\0").hexdigest()[:12], 16) % count


@pytest.mark.parametrize("is_listed", [False, True])
def test_shards_divide_the_files_by_the_documented_rule(cli, picture, inputs, tmp_path, is_listed):
    stems = [f"{folder}{index}" for folder in ("", "sub/") for index in range(10)]
    names = [stem + extension for stem in stems for extension in (".jpg", ".png")]
    for name in names:
        picture(inputs / name)
    (inputs / "notes.txt").write_text("words")
    source = ("--files-from", "-") if is_listed else (".",)
    reported = []
    for index in range(3):
        out, report = tmp_path / str(index), tmp_path / f"reports/{index}.jsonl"
        flags = ("--format", "npy", "--shard", f"{index}/3", "--report", report)
        cli("resize", *source, "-o", out, *flags, input="\n".join(tree(inputs)), cwd=inputs)
        assert tree(out) == {f"{stem}.npy" for stem in stems if shard_of(stem, 3) == index}
        reported += [(os.path.normpath(x["input"]), x.get("reason")) for x in read_report(report)]
    expected = [(name, "OUTPUT_TAKEN" if name.endswith(".png") else None) for name in names]
    assert sorted(reported) == sorted([*expected, ("notes.txt", "NOT_AN_IMAGE")])


def test_a_shard_spares_another_shards_input(cli, picture, inputs):
    picture(inputs / "a.png")
    picture(inputs / "out/a.png")
    before = (inputs / "out/a.png").read_bytes()
    count = next(n for n in range(2, 99) if shard_of("a", n) != shard_of("out/a", n))
    flags = ("--files-from", "-", "-o", "out", "--shard", f"{shard_of('a', count)}/{count}")
    run = cli("resize", *flags, *SMALL, input="a.png\nout/a.png", cwd=inputs)
    assert "is an input" in run.stderr and (inputs / "out/a.png").read_bytes() == before


@pytest.mark.parametrize("source", [["."], ["--files-from", "-"]], ids=["folder", "list"])
def test_an_empty_shard_succeeds(succeed, picture, inputs, outputs, source):
    picture(inputs / "a.png")
    flags = ("-o", outputs, "--shard", f"{(shard_of('a', 7) + 1) % 7}/7")
    assert "0 files" in succeed("resize", *source, *flags, input="a.png", cwd=inputs)


@pytest.mark.parametrize("shard", ["0/1", "0/2", "1/2"])
@pytest.mark.parametrize("names", ["", "\ufeff\r\n \r\n", "notes.txt\nsub\n"])
def test_a_list_or_a_folder_with_no_input_is_an_error(cli, inputs, outputs, names, shard):
    (inputs / "sub").mkdir()
    (inputs / "notes.txt").write_text("words")
    (inputs.parent / "list").write_text(names, "utf-8")
    run = cli("resize", ".", "--files-from", "../list", "-o", outputs, "--shard", shard, cwd=inputs)
    assert run.returncode == 1 and not outputs.exists()
    assert run.stderr.splitlines() == [
        "halfpixel: error: .: the folder has no image or .npy file",
        "halfpixel: error: ../list: the list names no image or .npy file",
    ]


def test_the_report_has_status_and_geometry(cli, where, picture, inputs, outputs):
    picture(inputs / "a.png")
    (inputs / "bad.png").write_text("words")
    (inputs / ".hidden").touch()
    flags = ("--fit", "16", "--pad", "16", "--box", "0,0,64,32", "--box", "8,4,16,20")
    run = cli("resize", inputs, "-o", outputs, *flags, "--report", "-", *where)
    assert run.returncode == 1 and "1 failed, 1 skipped" in run.stderr
    hidden, good, bad = sorted(map(json.loads, run.stdout.splitlines()), key=lambda x: x["input"])
    assert (hidden["status"], hidden["reason"], hidden["outputs"]) == ("skipped", "HIDDEN", [])
    assert (bad["status"], bad["outputs"]) == ("failed", []) and bad["message"] in run.stderr
    assert (good["version"], good["input"], good["status"]) == (1, str(inputs / "a.png"), "ok")
    # Scales and offsets, y then x: 64x32 shrinks 4 times and 8x16 stays, each padded by 4.
    expected = [[(4, -16), (4, 0)], [(1, 4), (1, 8 - 4)]]
    for index, output in enumerate(good["outputs"]):
        assert output["path"] == str(outputs / f"a_{index}.png")
        assert (output["format"], output["tensor"]["shape"]) == ("png", [16, 16, 3])
        axes = output["geometry"]["axes"][:2]
        assert [(axis["scale"], axis["offset"]) for axis in axes] == expected.pop(0)
    assert not expected


@pytest.mark.parametrize("name", [b"\xff\xc3.png", '猫\n\x1b[2J\x7f\u009b"\\.png'.encode()])
def test_any_name_survives_the_report_and_the_terminal(succeed, picture, inputs, outputs, name):
    picture(inputs / os.fsdecode(name))
    report = inputs.parent / "r.jsonl"
    shown = succeed("resize", inputs, "-o", outputs, "--dry-run")
    assert len(shown.splitlines()) == 2 and shown.replace("\n", "").isprintable()
    succeed("resize", inputs, "-o", outputs, "--report", report)
    assert report.read_text("ascii")[:-1].isprintable()
    (line,) = read_report(report)
    for record, key, folder in [(line, "input", inputs), (line["outputs"][0], "path", outputs)]:
        exact = record.get(f"{key}_base64")
        assert (exact is not None) == (b"\xff" in name)
        path = base64.b64decode(exact) if exact else record[key].encode()
        assert path == os.fsencode(folder) + b"/" + name and os.path.exists(path)


def test_a_report_that_cannot_grow_stops_the_run_and_has_whole_lines(inputs, outputs):
    for index in range(200):
        np.save(inputs / f"{index}.npy", np.zeros(1, np.uint8))
    report = inputs.parent / "r.jsonl"
    run = run_with_file_limit(4000, "resize", inputs, "-o", outputs, "--report", report)
    assert run.returncode == 1 and f"cannot write {report}" in run.stderr
    assert "not tried" in run.stdout and 0 < len(read_report(report)) < 200


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_report_to_a_standard_stream_adds_to_its_log(picture, inputs, outputs, stream):
    picture(inputs / "a.png")
    log = inputs.parent / "log"
    log.write_text('{"status": "earlier"}\n')
    call = [BIN / "halfpixel", "resize", inputs, "-o", outputs, "--report", f"/dev/{stream}"]
    with log.open("a") as file:
        subprocess.run(call, check=True, timeout=120, **{stream: file})
    assert [line["status"] for line in read_report(log)] == ["earlier", "ok"]


def test_two_runs_cannot_write_one_report(cli, inputs, outputs, tmp_path):
    report = ("--report", tmp_path / "r.jsonl")
    with endless_run(inputs, outputs, *report) as (_, pipe), pipe.open("wb"):
        run = cli("resize", inputs, "-o", outputs, *report)
    assert run.returncode == 2 and "another run" in run.stderr


def test_a_dry_run_foretells_the_real_one(cli, where, picture, inputs, outputs, tmp_path):
    for name in ("a.bmp", "a.png", "sub/b.jpg"):
        picture(inputs / name)
    Image.new("RGB", (4, 4)).save(inputs / "too_small.png")
    np.save(inputs / "x.npy", np.zeros((20, 20), np.float32))

    def run(*flags):
        report = tmp_path / "r.jsonl"
        done = cli("resize", inputs, "-o", outputs, "--crop", 8, "--report", report, *flags, *where)
        return done, sorted(read_report(report), key=lambda line: line["input"])

    dry, planned = run("--dry-run")
    assert not outputs.exists()
    assert f"{inputs / 'a.bmp'} -> {outputs / 'a.png'}\n" in dry.stdout
    assert dry.returncode == 1 and dry.stdout.endswith("Would resize 3 files, 2 failed\n")
    for line in planned:
        line["status"] = {"planned": "ok", "failed": "failed"}[line["status"]]
    assert planned == run()[1]


PROGRESS = r"(\d+)/201 \(\d+%\), [\d.]+ files/s, \d+:\d\d left"


@pytest.fixture
def many(inputs):
    for index in range(200):
        np.save(inputs / f"{index}.npy", np.zeros(1, np.uint8))
    return inputs


@pytest.mark.parametrize("columns", [100, 50])
def test_a_terminal_gets_a_bar_that_fits_and_gives_way(many, outputs, columns):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    shown = bytearray()

    def shows(pattern):
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return re.search(pattern, shown.decode())

    options = {"stdout": terminal, "stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
    with endless_run(many, outputs, **options) as (process, pipe):
        wait_until(lambda: shows((r"\[#+-*\] " if columns == 100 else "") + PROGRESS))
        pipe.write_bytes(b"")
        wait_until(lambda: shows(r"Resized.*\n"))
        assert process.wait(30) == 1
    os.close(screen)
    os.close(terminal)
    lines = [line.split("\r\x1b[K") for line in shown.decode().split("\r\n")]
    assert all(len(bar) < columns for line in lines for bar in line[:-1])
    error, summary, nothing = (line[-1] for line in lines)
    assert error.startswith("halfpixel: error") and summary.startswith("Resized 200")
    assert not nothing


def test_a_log_gets_plain_lines(many, outputs):
    with endless_run(many, outputs, stdout=subprocess.PIPE) as (process, _):
        lines = (process.stdout.readline().decode() for _ in range(5))
        assert any(re.fullmatch(PROGRESS + "\n", line) for line in lines)
