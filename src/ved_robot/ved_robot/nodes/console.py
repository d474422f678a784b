"""`ved operate`: keys, or words on its command line, become operations."""

import os
import select
import signal
import sys
import termios
import tty
from collections.abc import Callable
from functools import partial

from ved_core.errors import ConfigError, VedError
from ved_interfaces.action import MoveArm
from ved_robot.nodes.operations import Operations
from ved_ros.node import Node, Stopped, run_node

_KEYS = {
    "s": "start",
    " ": "stop",
    "d": "discard",
    "h": "home",
    "r": "reset",
    "o": "open",
    "c": "close",
    "f": "freedrive",
}
_HELP = (
    "s start   SPACE stop and keep   d discard   h home   r reset a fault\n"
    "o open    c close   f freedrive   q quit.   Any key stops a move home."
)


class Console(Node):
    def __init__(self) -> None:
        super().__init__(f"console_{os.getpid()}")
        self._words = self.setting("words", "", "What to do. With none, keys are read.").split()
        self._wait = self.setting("wait", 15.0, "Seconds to look for the graph.")
        limit = self.setting("time_limit", 0.0, "Seconds that a run may last. 0: its default.")
        self._keyboard = not self._words and sys.stdin.isatty()
        self._do = do = Operations(self, limit, lambda: self._keyboard and bool(self._key()))
        self._by_word: dict[str, Callable[[], None]] = {
            "start": do.start,
            "stop": do.stop,
            "keep": do.stop,
            "discard": do.discard,
            "home": partial(do.move, MoveArm.Goal.HOME),
            "reset": do.reset,
            "open": partial(do.move, MoveArm.Goal.OPEN),
            "close": partial(do.move, MoveArm.Goal.CLOSE),
            "freedrive": do.freedrive,
            "wait": self._wait_for_run,
        }
        # A terminal that is closed must leave nothing moving.
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "stopping", True))

    def run(self) -> int:
        words = self._words or ([] if self._keyboard else sys.stdin.read().split())
        script = [self._operation(word) for word in words]
        self._do.find_graph(self._wait)
        try:
            if self._keyboard:
                self._read_keys()
                self._do.stop()
            for operation in script:
                operation()
            self._wait_for_run()
        except BaseException as error:
            self.stopping = False
            if self._do.run or not isinstance(error, VedError):
                self._do.stop()
            if isinstance(error, Stopped):
                return 130
            raise
        return 0

    def _operation(self, word: str) -> Callable[[], None]:
        if word.startswith("fault:"):
            fault, _, side = word.removeprefix("fault:").partition(":")
            return partial(self._do.inject, fault, side)
        if word not in self._by_word:
            raise ConfigError(f"There is no '{word}'. There are: {', '.join(self._by_word)}.")
        return self._by_word[word]

    def _wait_for_run(self) -> None:
        while self._do.run:
            self.spin_until(lambda: False, 0.05)
            self._do.finish_if_over()

    def _read_keys(self) -> None:
        settings = termios.tcgetattr(sys.stdin)
        tty.setcbreak(sys.stdin)
        print(_HELP)
        try:
            while (key := self._key()) not in ("q", "\x04"):
                try:
                    self._do.finish_if_over()
                    self._press(key)
                except VedError as error:
                    print(error)
                self.spin_until(lambda: False, 0.02)
        finally:
            if sys.stdin.isatty():
                termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, settings)

    def _press(self, key: str) -> None:
        if key == "d":
            self._do.stop()
            print("Delete the last recording? y/n")
            while not (answer := self._key()):
                self.spin_until(lambda: False, 0.02)
            if answer != "y":
                return
        if key in _KEYS:
            self._by_word[_KEYS[key]]()
            print(f"{_KEYS[key]}: done")
        elif key:
            print(_HELP)

    def _key(self) -> str:
        """Return a key, if one was pressed. Of several at once, only a stop counts."""
        if not select.select([sys.stdin], [], [], 0)[0]:
            return ""
        keys = os.read(sys.stdin.fileno(), 64).decode(errors="replace") or "q"
        return keys if len(keys) == 1 else " " if " " in keys else "?"


def main() -> None:
    run_node(Console)


if __name__ == "__main__":
    main()
