"""Print llvm-mca's estimate for each innermost loop of the functions whose names match."""

from __future__ import annotations

import argparse
import re
import subprocess
from collections.abc import Iterator

ITERATIONS = 100
BRANCH = re.compile(r"^(?:j\w+|b|b\.\w+|[ct]bn?z)\s.*?0x([0-9a-f]+) <")


def output_of(*command: str, text: str | None = None) -> str:
    return subprocess.run(command, input=text, check=True, capture_output=True, text=True).stdout


def innermost_loops(code: dict[int, str]) -> Iterator[list[str]]:
    """The bodies, without their branches, of the backward branches that enclose no other."""
    targets = {at: int(match[1], 16) for at, line in code.items() if (match := BRANCH.match(line))}
    loops = [(start, end) for end, start in targets.items() if start < end]
    for start, end in loops:
        if not any(start <= inner < end for _, inner in loops):
            body = [line for at, line in code.items() if start <= at < end and at not in targets]
            if not any(re.match(r"ret|call|bl\s|adrp", line) for line in body):
                yield body


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("object", help="a compiled source")
    parser.add_argument("cpu", help="such as icelake-server or neoverse-n1")
    parser.add_argument("function", help="a regular expression")
    parser.add_argument("--show", action="store_true", help="print the instructions too")
    arguments = parser.parse_args()
    listing = output_of("llvm-objdump-19", "-dC", "--no-show-raw-insn", arguments.object)
    triple = "aarch64" if "littleaarch64" in listing else "x86_64"
    mca = ["llvm-mca-19", f"-mtriple={triple}", f"-mcpu={arguments.cpu}"]
    for function in listing.split("\n\n"):
        name = function.partition("\n")[0]
        if not re.search(arguments.function, name):
            continue
        print(re.sub(r"halfpixel::internal::|\(anonymous namespace\)::", "", name))
        lines = re.findall(r"^ *([0-9a-f]+):\s+(.*)$", function, re.MULTILINE)
        for body in innermost_loops({int(at, 16): line for at, line in lines}):
            report = output_of(*mca, f"-iterations={ITERATIONS}", text="\n".join(body))
            cycles = int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ITERATIONS
            print(f"  {len(body)} instructions, {cycles:.1f} cycles")
            if arguments.show:
                print("".join(f"    {line}\n" for line in body), end="")


if __name__ == "__main__":
    main()
