"""For GDB: takes a program from `run` to `finish` one instruction at a time, and checks each backtrace.

The true chain is kept by watching calls and returns. Each variable that has a value is printed, with its line.
"""

import re

import gdb

KEPT = [f"r{number}" for number in range(4, 12)]
IT_STATE, ALWAYS = 0x0600FC00, 0xE0
NUMBERS = gdb.TYPE_CODE_INT, gdb.TYPE_CODE_FLT
FRAGMENT = "OUTLINED_FUNCTION"
CALL = re.compile(r"blx?(eq|ne|cs|cc|mi|pl|hi|ls|ge|lt|gt|le)?\s")


def register(frame, name):
    value = frame.read_register(name)
    return None if value.is_optimized_out else int(value) & 0xFFFFFFFF


def frames(count):
    """The frames that lie within `count` real ones."""
    frame = gdb.newest_frame()
    while frame and count:
        yield frame
        count -= frame.type() == gdb.NORMAL_FRAME
        frame = frame.older()


def check(callers, place):
    unwound = [frame for frame in frames(len(callers) + 1) if frame.type() == gdb.NORMAL_FRAME][1:]
    assert [frame.pc() for frame in unwound] == [pc for pc, _, _ in reversed(callers)], f"the chain at {place}"
    for frame, (_, sp, kept) in zip(unwound, reversed(callers)):
        assert register(frame, "sp") == sp, f"sp at {place}"
        for name, value in zip(KEPT, kept):
            found = register(frame, name)
            if found is None:
                print("lost", gdb.newest_frame().name())
            assert found in (None, value), f"{name} at {place}"


def show(frame):
    if not frame.function():
        return
    block, line = frame.block(), frame.find_sal().line
    line = "start" if line == frame.function().line else line
    while block:
        for symbol in block:
            if (symbol.is_argument or symbol.is_variable) and symbol.type.strip_typedefs().code in NUMBERS:
                try:
                    value = symbol.value(frame)
                    print("gone" if value.is_optimized_out else "seen", frame.name(), line, symbol.name, value)
                except gdb.error as error:
                    print("seen", frame.name(), line, symbol.name, error)
        block = None if block.function else block.superblock


def is_conditional(frame, text):
    """Such an instruction is also passed when its line is not run."""
    try:
        return register(frame, "xpsr") & IT_STATE or text.startswith("it")
    except ValueError:
        return gdb.selected_inferior().read_memory(frame.pc() + 3, 1).tobytes()[0] < ALWAYS


def step(depth_shown, checks_chain):
    gdb.execute("set trust-readonly-sections on")
    gdb.execute("tbreak *run")
    gdb.execute("continue")
    end, callers = int(gdb.parse_and_eval("(unsigned) &finish")) & ~1, []
    while (frame := gdb.newest_frame()).pc() != end:
        if frame.name().startswith("__"):
            # The library's helpers are not ours.
            gdb.execute(f"tbreak *{callers.pop()[0]}", to_string=True)
            gdb.execute("continue", to_string=True)
            continue
        [instruction] = frame.architecture().disassemble(frame.pc())
        if checks_chain:
            check(callers, instruction)
        print("at", frame.name(), instruction["asm"])
        for each in frames(0 if is_conditional(frame, instruction["asm"]) else min(depth_shown, len(callers) + 1)):
            show(each)
        after, is_in_fragment = frame.pc() + instruction["length"], frame.name().startswith(FRAGMENT)
        gdb.execute("stepi", to_string=True)
        frame = gdb.newest_frame()
        if CALL.match(instruction["asm"]) and frame.pc() != after:
            callers.append((after, register(frame, "sp"), [register(frame, name) for name in KEPT]))
        elif callers and callers[-1][:2] == (frame.pc(), register(frame, "sp")):
            callers.pop()
        elif callers and is_in_fragment and callers[-1][1] == register(frame, "sp"):
            # What a called fragment does to the registers, it does for its caller.
            if not frame.name().startswith(FRAGMENT):
                callers[-1] = (*callers[-1][:2], [register(frame, name) for name in KEPT])
    print("finished")
