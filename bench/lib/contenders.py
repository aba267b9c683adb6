"""pgs and the built-in subscription. Both read the publication "bench" through a slot."""

from collections.abc import Iterator
from contextlib import contextmanager

from lib.process import Environment, Process, Word, execute
from lib.server import Database
from lib.settings import PROGRAMS, ROOT

BUILT_IN = "built-in subscription"
PUBLISH = "CREATE PUBLICATION bench FOR ALL TABLES"


class Job:
    """A pgs job with default settings."""

    def __init__(self, source: Database, target_url: str = "", name: str = "bench") -> None:
        self.env: Environment = {
            "PGS_SOURCE": source.url,
            "PGS_JOB": name,
            "PGS_PUBLICATION": "bench",
            "PGS_PG_DUMP": str(source.server.bindir / "pg_dump"),
            **({"PGS_TARGET": target_url} if target_url else {}),
        }

    def start(self, *flags: Word) -> Process:
        return Process(ROOT / "run-pipeline.sh", "run", *flags, env=self.env)

    def command(self, *words: Word) -> float:
        """Run a command to its end, and return the seconds that it took."""
        return execute(ROOT / "run-pipeline.sh", *words, env=self.env)

    def copy(self) -> float:
        """Take the first copy, and return the seconds that it took."""
        return self.command("run", "--until", "now")

    def stream(self) -> Process:
        """Start pgs-stream alone, writing to /dev/null."""
        return Process(PROGRAMS / "pgs-stream", env=self.env)


@contextmanager
def subscription(source: Database, target: Database, first_copy: bool = False) -> Iterator[None]:
    """A subscription at its fastest. Without first_copy it continues from the slot "bench"."""
    streaming = "parallel" if target.server.major >= 16 else "off"
    target.sql(
        f"""CREATE SUBSCRIPTION bench CONNECTION '{source.url}' PUBLICATION bench
            WITH (binary = true, streaming = {streaming}, synchronous_commit = off,
                  create_slot = {first_copy}, copy_data = {first_copy})"""
    )
    yield
    target.sql("ALTER SUBSCRIPTION bench DISABLE")
    target.sql("ALTER SUBSCRIPTION bench SET (slot_name = NONE)")
    target.sql("DROP SUBSCRIPTION bench")
