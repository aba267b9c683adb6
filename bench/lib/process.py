"""Running commands, timing them and waiting for their effects."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

Word = str | int | Path
Environment = Mapping[str, str]


class Failure(Exception):
    """The benchmark has no result to give."""


class Process:
    """A command that runs for the length of a with block. Its stderr is shown only if it fails."""

    def __init__(
        self,
        *command: Word,
        env: Environment | None = None,
        stdin: Path | str = os.devnull,
        stdout: Path | str = os.devnull,
    ) -> None:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PG")}
        self.command = [str(word) for word in command]
        self.log = tempfile.TemporaryFile("a+", errors="replace")
        with open(stdin, "rb") as source, open(stdout, "wb") as sink:
            self.child = subprocess.Popen(
                self.command,
                env={**inherited, **(env or {})},
                stdin=source,
                stdout=sink,
                stderr=self.log,
            )

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: object) -> None:
        with self.log:
            self.child.terminate()
            try:
                self.child.wait(30)
            except subprocess.TimeoutExpired:
                self.child.kill()
                raise self.failure("did not stop on SIGTERM") from None
            if kind is None:
                self.wait()

    def failure(self, what: str) -> Failure:
        self.log.seek(0)
        return Failure(f"{' '.join(self.command)} {what}\n{self.log.read()[-2000:]}".rstrip())

    def wait(self) -> None:
        if self.child.wait() != 0:
            raise self.failure(f"exited with status {self.child.returncode}")

    def running(self) -> bool:
        """Whether the command still runs. Raises Failure if it has failed."""
        if self.child.poll() is None:
            return True
        self.wait()
        return False

    def watch_until(self, condition: Callable[[], bool], what: str) -> None:
        """Like wait_until, but give up at once if the command ends."""

        def holds() -> bool:
            if not self.running():
                raise self.failure(f"ended while waiting for {what}")
            return condition()

        wait_until(holds, what)


def execute(
    *command: Word,
    env: Environment | None = None,
    stdin: Path | str = os.devnull,
    stdout: Path | str = os.devnull,
) -> float:
    """Run a command to its end, and return the seconds that it took."""
    start = time.monotonic()
    with Process(*command, env=env, stdin=stdin, stdout=stdout) as process:
        process.wait()
        return time.monotonic() - start


def output(*command: Word) -> str:
    with scratch() as directory:
        execute(*command, stdout=directory / "output")
        return (directory / "output").read_text().strip()


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 900
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"timed out waiting for {what}")
        time.sleep(0.01)


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary directory that the servers' user can pass through."""
    with tempfile.TemporaryDirectory(prefix="pgs-bench.") as name:
        os.chmod(name, 0o711)
        yield Path(name)
