"""The longest delay of another table's commit while a new table joins a running job."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from lib.contenders import BUILT_IN, PUBLISH, Job, subscription
from lib.process import wait_until
from lib.results import Row, alternate, at_most
from lib.server import Database, Server, servers
from lib.settings import scaled

PING = "CREATE TABLE ping (id serial PRIMARY KEY, sent_at timestamptz)"
LATE = "CREATE TABLE late (id int PRIMARY KEY, ping int, body text)"
REFERENCE = "ALTER TABLE late ADD FOREIGN KEY (ping) REFERENCES ping"
VALIDATED = "SELECT FROM pg_constraint WHERE contype = 'f' AND convalidated"

# A contender follows the source, and yields what it has to be told of a new table.
Admit = Callable[[Database], None]


@contextmanager
def pgs(source: Database, target: Database) -> Iterator[Admit]:
    with Job(source, target.url).start():
        yield lambda target: None


@contextmanager
def built_in(source: Database, target: Database) -> Iterator[Admit]:
    def admit(target: Database) -> None:
        target.sql(f"{LATE}; {REFERENCE}")
        target.sql("ALTER SUBSCRIPTION bench REFRESH PUBLICATION")

    target.sql(PING)
    with subscription(source, target, first_copy=True):
        yield admit


def join(source: Database, target: Database, admit: Admit, rows: int, seconds: int) -> None:
    """Publish the table while a transaction is open for so long, and wait until it has arrived.

    Its rows were written unlogged, so they are in no stream and both contenders must copy them.
    """
    with (
        closing(Database(source.server, source.name)) as maker,
        closing(Database(source.server, "postgres")) as elsewhere,
        closing(Database(target.server, target.name)) as reader,
    ):
        elsewhere.sql("BEGIN; SELECT pg_current_xact_id()" if seconds else "BEGIN")
        maker.sql("ALTER TABLE late SET LOGGED")
        admit(reader)
        maker.sql("SELECT pg_logical_emit_message(true, 'pgs.now', '')")
        time.sleep(seconds)
        elsewhere.sql("COMMIT")
        wait_until(lambda: reader.finds(VALIDATED), "the new table's foreign key")
        wait_until(lambda: reader.finds(f"SELECT FROM late WHERE id = {rows}"), "its rows")
        time.sleep(2)  # whatever a contender does last


def measure(sources: Server, targets: Server, ours: bool, rows: int, seconds: int) -> float:
    with sources.database("source") as source, targets.database("target") as target:
        source.sql(f"{PING}; INSERT INTO ping VALUES (0, now()); {PUBLISH}")
        streams = "SELECT FROM pg_stat_replication WHERE state = 'streaming'"
        seen, longest = 0, 0.0

        def poll() -> int:
            nonlocal seen, longest
            for number, delay in target.sql(
                f"""SELECT id, extract(epoch FROM clock_timestamp() - sent_at)
                    FROM ping WHERE id > {seen} ORDER BY id"""
            ):
                seen, longest = int(number), max(longest, float(delay))
            return seen

        with (pgs if ours else built_in)(source, target) as admit, ThreadPoolExecutor() as pool:
            wait_until(lambda: source.finds(streams), "the stream")
            source.sql(
                f"""{LATE.replace("TABLE", "UNLOGGED TABLE")};
                    INSERT INTO late SELECT n, 0, md5(n::text) FROM generate_series(1, {rows}) n;
                    {REFERENCE}"""
            )
            joined = pool.submit(join, source, target, admit, rows, seconds)
            while not joined.done():
                source.load("ping.sql")
                time.sleep(0.01)
                poll()
            joined.result()
            wait_until(lambda: poll() == int(source.value("SELECT max(id) FROM ping")), "the pings")
            target.must_hold(source.contents())
        return longest


def run() -> Iterator[Row]:
    cases = [
        ("behind an open transaction", 1000, scaled(40)),
        ("of a million rows", scaled(1_000_000), 0),
    ]
    with servers() as (source, targets):
        for name, rows, seconds in cases:
            ours, theirs = alternate(
                lambda: measure(source.server, targets, True, rows, seconds),
                lambda: measure(source.server, targets, False, rows, seconds),
            )
            yield Row(f"Longest delay, new table {name}", "s", ours, BUILT_IN, theirs, at_most(1))
