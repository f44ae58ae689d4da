"""Reads the inner loops in an object file for ARM, whose speed an emulator cannot tell.

For each kernel it prints the instructions in one turn of the loop, and those for each multiply-add.
It fails if a kernel is missing or long, or uses the stack. It needs llvm-objdump. Arguments
after the file name kernels that the platform does not have.
"""

import re
import subprocess
import sys

# The function that has the loop, the instruction that does the work, how many of those a turn has,
# and the most instructions to each.
KERNELS = {
    "float64 tile": (r"multiply<double, .* 4, 6>", "fmla", 24, 1.7),
    "float32 tile": (r"multiply<float, .* 4, 6>", "fmla", 24, 1.7),
    "int8 tile": ("", "sdot", 24, 1.7),
    "int8 tile without dot products": ("", "smlal", 24, 1.7),
    "one row against 8-bit weights": ("RowScreen::classify", "smlal", 16, 2.25),
}
BRANCH = re.compile(r"(?:b|b\.\w+|cbn?z|tbn?z)\s.*?0x([0-9a-f]+)\b")


def innermost_loops(path):
    """Each run of instructions whose one branch is back to its start, after its function's name."""
    command = ["llvm-objdump", "--disassemble", "--demangle", "--no-show-raw-insn", path]
    function, run = "", []
    for line in subprocess.check_output(command, text=True).splitlines():
        if label := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            function, run = label[1], []
        elif instruction := re.match(r" *([0-9a-f]+):\s+(.*)", line):
            run.append((int(instruction[1], 16), instruction[2]))
            if branch := BRANCH.match(instruction[2]):
                start = int(branch[1], 16)
                if run[0][0] <= start <= run[-1][0]:
                    yield function, [text for place, text in run if place >= start]
                run = []


def count(pattern, loop):
    return sum(bool(re.search(pattern, instruction)) for instruction in loop)


def main(path, *absent):
    loops, failed = list(innermost_loops(path)), False
    print("| kernel | multiply-adds | instructions | for each | on the stack |")
    for name, (function, work, turn, most) in KERNELS.items():
        if name in absent:
            continue
        own = [loop for f, loop in loops if re.search(function, f) and count(work, loop) == turn]
        if not own:
            sys.exit(f"There is no loop for the {name}.")
        length, spills = max(map(len, own)), max(count(r"\[(sp|x29)\b", loop) for loop in own)
        print(f"| {name} | {turn} | {length} | {length / turn:.2f} | {spills} |")
        failed |= spills > 0 or length > most * turn
    if not any("HalfFloat" in f and count("fcvtl", loop) for f, loop in loops):
        sys.exit("No loop converts float16 in hardware.")
    sys.exit(failed)


if __name__ == "__main__":
    main(*sys.argv[1:])
