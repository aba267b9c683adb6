"""Just enough of libpq to keep a connection open: starting psql for each poll would be load."""

import ctypes
import ctypes.util
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_void_p

from lib.process import Failure

CONNECTION_OK = 0
PGRES_COMMAND_OK, PGRES_TUPLES_OK = 1, 2

pq = ctypes.CDLL(ctypes.util.find_library("pq") or "libpq.so.5")
pq.PQconnectdb.restype = pq.PQexec.restype = c_void_p
pq.PQerrorMessage.restype = pq.PQgetvalue.restype = c_char_p
pq.PQexec.argtypes = [c_void_p, c_char_p]
pq.PQgetvalue.argtypes = [c_void_p, c_int, c_int]
for function in "status errorMessage finish resultStatus ntuples nfields clear".split():
    getattr(pq, "PQ" + function).argtypes = [c_void_p]


class Connection:
    def __init__(self, url: str) -> None:
        self.handle = pq.PQconnectdb(url.encode())
        if pq.PQstatus(self.handle) != CONNECTION_OK:
            raise Failure(pq.PQerrorMessage(self.handle).decode().strip())
        self.sql("SET client_min_messages = error")

    @contextmanager
    def result(self, query: str) -> Iterator[int]:
        result = pq.PQexec(self.handle, query.encode())
        try:
            if pq.PQresultStatus(result) not in (PGRES_COMMAND_OK, PGRES_TUPLES_OK):
                raise Failure(f"{pq.PQerrorMessage(self.handle).decode()}in: {query}")
            yield result
        finally:
            pq.PQclear(result)

    def sql(self, query: str) -> list[list[str]]:
        """Run the statements, and return the rows of the last."""
        with self.result(query) as result:
            return [
                [pq.PQgetvalue(result, row, i).decode() for i in range(pq.PQnfields(result))]
                for row in range(pq.PQntuples(result))
            ]

    def discard(self, query: str) -> int:
        """Fetch the rows without looking at them, and return their number."""
        with self.result(query) as result:
            return int(pq.PQntuples(result))

    def value(self, query: str) -> str:
        return self.sql(query)[0][0]

    def finds(self, query: str) -> bool:
        return self.discard(query) > 0

    def close(self) -> None:
        pq.PQfinish(self.handle)
        self.handle = None
