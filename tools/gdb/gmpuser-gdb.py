# SPDX-License-Identifier: MIT
"""gdb commands for libgmpuser, on a live process or a core file.

    info goroutines         list them, with what each waits for
    goroutine ID COMMAND    run COMMAND, such as bt, on one goroutine's stack
    goroutine all COMMAND   on each in turn

A core file's registers cannot be written. So a goroutine that is on no thread is
shown through an unwinder, which makes its saved context the caller of the
current thread's innermost frame.
"""

import gdb
from gdb.unwinder import Unwinder, register_unwinder

# A saved context, a word at a time (see userlib/arch), and its size in bytes.
CONTEXTS = {
    "i386:x86-64": ([None, "r15", "r14", "r13", "r12", "rbx", "rbp", "rip"], 64, "rsp"),
    "aarch64": (["x29", "pc"] + [f"x{n}" for n in range(19, 29)], 176, "sp"),
}


def variable(name):
    symbol = gdb.lookup_global_symbol(name)
    found = [symbol] if symbol else gdb.lookup_static_symbols(name)
    for symbol in found:
        if symbol.symtab.filename.endswith(("go/pool.c", "go/run.c", "go/runtime.h")):
            return symbol.value()
    raise gdb.GdbError("no debugging information for libgmpuser in this program")


def chain(node, link):
    while node:
        yield node
        node = node[link]


def constant(value, enum, prefix):
    """The name of a constant, as words."""
    name = str(value.cast(gdb.lookup_type(enum)))
    return name.removeprefix(prefix).lower().replace("_", " ")


def goroutines():
    pools = variable("pools")
    found = []
    for order in range(pools.type.range()[1] + 1):
        for chunk in chain(pools[order]["newest"], "older"):
            gs = chunk["gs"][0].address
            found += [gs + i for i in range(int(chunk["nr_gs_made"])) if gs[i]["status"]]
    return sorted(found, key=lambda g: int(g["id"]))


def threads():
    """The thread of each goroutine that has one, by the G's address."""
    by_tid = {thread.ptid[1]: thread for thread in gdb.selected_inferior().threads()}
    ms = chain(variable("gmp_rt")["ms"], "next")
    return {int(m["curg"]): by_tid.get(int(m["tid"])) for m in ms}


def describe(g, thread):
    task = g["task"]
    state = constant(g["status"], "enum gmp_g_status", "GMP_G_")
    if g["reason"] and state != "runnable":
        state = constant(g["reason"], "enum gmp_reason", "GMP_WHY_")
    name = task["name"].string("utf-8", "replace") if task else ""
    fn = task["fn"] if task and task["fn"] else g["fn"]
    return "goroutine {}{} [{}]{}: {}".format(
        int(g["id"]),
        " " + repr(name) if name else "",
        state,
        f" on thread {thread.num}" if thread else "",
        fn,
    )


class FrameId:
    def __init__(self, sp, pc):
        self.sp, self.pc = sp, pc


class ContextUnwinder(Unwinder):
    def __init__(self):
        super().__init__("goroutine")
        self.context = self.innermost_sp = None

    def use(self, context):
        self.context = None
        gdb.invalidate_cached_frames()
        if context:
            self.innermost_sp = int(gdb.newest_frame().read_register("sp"))
            self.context = context
            gdb.invalidate_cached_frames()

    def __call__(self, frame):
        if not self.context or int(frame.read_register("sp")) != self.innermost_sp:
            return None
        registers, size, sp = CONTEXTS[frame.architecture().name()]
        word = gdb.lookup_type("unsigned long")
        words = self.context.cast(word.pointer())
        info = frame.create_unwind_info(FrameId(self.context, frame.read_register("pc")))
        info.add_saved_register(sp, self.context + size)
        for i, register in enumerate(registers):
            if register:
                info.add_saved_register(register, words[i])
        return info


unwinder = ContextUnwinder()


def run_on_context(context, command):
    unwinder.use(context)
    try:
        frame, depth = gdb.newest_frame(), 0
        while int(frame.read_register("sp")) == unwinder.innermost_sp:
            frame, depth = frame.older(), depth + 1
        frame.select()
        # Backtraces begin with the frames that the context hangs from. Leave those out.
        own = tuple(f"#{level} " for level in range(depth))
        for line in gdb.execute(command, to_string=True).splitlines():
            if not line.startswith(own):
                print(line)
    finally:
        unwinder.use(None)


def run_on(g, thread, command):
    print(describe(g, thread))
    if thread:
        selected = gdb.selected_thread()
        thread.switch()
        try:
            gdb.execute(command)
        finally:
            selected.switch()
    elif g["started"]:
        run_on_context(g["sp"], command)
    else:
        print("It has not run yet.")


class InfoGoroutines(gdb.Command):
    """List the goroutines, and what each is waiting for."""

    def __init__(self):
        super().__init__("info goroutines", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)

    def invoke(self, args, from_tty):
        on = threads()
        for g in goroutines():
            print(describe(g, on.get(int(g))))


class Goroutine(gdb.Command):
    """Run a command on a goroutine's stack.
    Usage: goroutine ID|all COMMAND"""

    def __init__(self):
        super().__init__("goroutine", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)

    def invoke(self, args, from_tty):
        which, _, command = args.strip().partition(" ")
        if not command:
            raise gdb.GdbError("usage: goroutine ID|all COMMAND")
        chosen = [g for g in goroutines() if which in ("all", str(int(g["id"])))]
        if not chosen and which != "all":
            raise gdb.GdbError(f"no goroutine {which}; see info goroutines")
        on = threads()
        for g in chosen:
            run_on(g, on.get(int(g)), command)


register_unwinder(None, unwinder, replace=True)
InfoGoroutines()
Goroutine()
