"""Private database servers: data on the target, a unix socket, and nothing of the system's own instance."""

from __future__ import annotations

import os
import pwd
import re
import shutil
import signal
import time
from pathlib import Path
from typing import ClassVar

from ...linux.trees import regular_files
from ...process import environment
from ...sample.children import Process
from ...sample.context import Context
from ..base import Invalid, SampleError, Tool

# A workload's setting pg_NAME is PostgreSQL's NAME.
PG_SETTING = re.compile(r"pg_([a-z][a-z0-9_]*)")
# These keep the server private, its data on the target, and its log where fsrig reads it.
PG_RESERVED = re.compile(
    r"listen_addresses|port|unix_socket_\w+|data_directory|(config|hba|ident|external_pid)_file"
    r"|logging_collector|log_destination|log_min_messages|lc_messages"
)


def postgresql_programs(root: Path = Path("/")) -> Path:
    """The newest full set. Debian's /usr/bin has only wrappers, which consult the system's clusters."""

    def version(folder: Path) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", folder.parent.name)]

    versioned = [*root.glob("usr/lib/postgresql/*/bin"), *root.glob("usr/pgsql-*/bin")]
    for folder in [*sorted(versioned, key=version, reverse=True), root / "usr/bin"]:
        if all(os.access(folder / name, os.X_OK) for name in ("initdb", "postgres", "psql", "pgbench")):
            return folder
    raise SampleError("PostgreSQL's initdb, postgres, psql and pgbench are not installed in one folder.")


def mariadb_program(*names: str, path: str = "") -> str:
    """Before 10.4 the programs had MySQL's names, and the RHEL family keeps the server in libexec."""
    for name in names:
        found = shutil.which(name, path=path or environment()["PATH"] + ":/usr/libexec")
        if found:
            return found
    raise SampleError(f"MariaDB's {names[0]} is not installed.")


class Server:
    """One instance for one sample. Its data is thrown away, so it is stopped the quickest clean way."""

    title: ClassVar[str]
    account: ClassVar[str]
    ready: ClassVar[str]
    stop_signal: ClassVar[int]

    def __init__(self, context: Context, clients: int = 1) -> None:
        self.context = context
        # A server notices a closed connection late, so one phase's clients may overlap the next's.
        self._connections = max(100, 2 * clients + 10)
        self.data = context.folder / "data"
        self.sockets = context.temp / "socket"
        self._process: Process | None = None
        try:
            self.user = pwd.getpwnam(self.account).pw_name
        except KeyError:
            # Debian's mariadb-server-core sets up no system database, and so no account either.
            self.user = "nobody"

    def start(self) -> None:
        context = self.context
        if context.run(["test", "-x", context.folder], user=self.user, check=False).exit:
            raise SampleError(
                f'{self.title} runs as "{self.user}", who cannot enter {context.folder}. '
                "Choose an fsrig_mount_root whose parent folders everyone may enter."
            )
        # The socket asks for no password, so only its folder's owner and root may reach it.
        context.run(["install", "-d", "-m", "700", "-o", self.user, self.data, self.sockets])
        self._process = process = context.start(self._install(), user=self.user)
        while not process.stderr_contains(self.ready):
            if not process.running():
                said = context.wait(process, check=False).output_tail
                raise SampleError(f"{self.title} did not start: {said}")
            time.sleep(0.05)
        facts = self._describe()
        if Path(facts.pop("data")).resolve() != self.data.resolve():
            raise Invalid(f"{self.title} does not keep its data in {self.data}.")
        context.proof["database"] = {**facts, "user": self.user}

    def stop(self) -> None:
        if self._process:
            self._process.send_signal(self.stop_signal)
            self.context.wait(self._process, check=False)

    def size(self) -> int:
        """The bytes in the tables and indexes of the benchmark's database."""
        raise NotImplementedError

    def sysbench_options(self) -> list[str]:
        raise NotImplementedError

    def _install(self) -> list[object]:
        """Make an empty instance, and return the command that serves it."""
        raise NotImplementedError

    def _describe(self) -> dict[str, str]:
        """What the running server reports as its `data` folder, version and durability."""
        raise NotImplementedError


class MariaDB(Server):
    title = "MariaDB"
    account = "mysql"
    ready = "ready for connections"
    stop_signal = signal.SIGTERM

    @property
    def socket(self) -> Path:
        return self.sockets / "mariadb.sock"

    def size(self) -> int:
        return sum(size for _, size in regular_files(self.data / "bench"))

    def sysbench_options(self) -> list[str]:
        return ["--db-driver=mysql", f"--mysql-socket={self.socket}", "--mysql-user=root", "--mysql-db=bench"]

    def _install(self) -> list[object]:
        context = self.context
        server = mariadb_program("mariadbd", "mysqld")
        if "MariaDB" not in context.run([server, "--no-defaults", "--version"]).stdout:
            raise SampleError(f"{server} is not MariaDB's server.")
        # Temporary tables belong on the target. The server works in its data folder.
        private = ["--no-defaults", f"--datadir={self.data}", "--skip-name-resolve", "--tmpdir=."]
        install = mariadb_program("mariadb-install-db", "mysql_install_db")
        context.run(
            [install, *private, "--skip-test-db", "--auth-root-authentication-method=normal"], user=self.user
        )
        serve = ["--skip-networking", f"--socket={self.socket}", f"--pid-file={self.sockets}/pid"]
        serve += ["--innodb-flush-log-at-trx-commit=1", "--innodb-fast-shutdown=2"]
        serve += [f"--max-connections={self._connections}"]
        if context.settings.get("buffers"):
            serve += [f"--innodb-buffer-pool-size={context.settings['buffers']}"]
        if context.settings.get("buffered"):
            # Since 10.8 the log has a switch of its own, which older servers ignore as `loose`.
            serve += ["--innodb-flush-method=fsync", "--loose-innodb-log-file-buffering=ON"]
        return [server, *private, *serve]

    def _describe(self) -> dict[str, str]:
        innodb = ("flush_log_at_trx_commit", "flush_method", "buffer_pool_size")
        names = ["version", *(f"innodb_{name}" for name in innodb)]
        query = "CREATE DATABASE bench; SELECT " + ", ".join(f"@@{name}" for name in [*names, "datadir"])
        client = [mariadb_program("mariadb", "mysql"), "--no-defaults", f"--socket={self.socket}"]
        client += ["--user=root", "--batch", "--raw", "--skip-column-names"]
        row = self.context.run([*client, "-e", query]).stdout
        return dict(zip([*names, "data"], row.rstrip("\n").split("\t", len(names))))


class PostgreSQL(Server):
    title = "PostgreSQL"
    account = "postgres"
    ready = "ready to accept connections"
    stop_signal = signal.SIGQUIT

    def client(self, program: str, *words: object) -> list[object]:
        return [postgresql_programs() / program, "-h", self.sockets, "-U", "bench", *words, "postgres"]

    def checkpoint(self) -> None:
        self.context.run(self.client("psql", "-X", "-c", "CHECKPOINT"))

    def size(self) -> int:
        return int(self._select("pg_database_size('postgres')"))

    def sysbench_options(self) -> list[str]:
        login = [f"--pgsql-host={self.sockets}", "--pgsql-user=bench", "--pgsql-db=postgres"]
        return ["--db-driver=pgsql", *login]

    def _install(self) -> list[object]:
        context, programs = self.context, postgresql_programs()
        options = ["-U", "bench", "-A", "trust", "--locale=C", "--no-sync"]
        if checksums := context.settings.get("checksums"):
            options.append("--data-checksums")
        elif checksums is False and "--no-data-checksums" in context.run([programs / "initdb", "-?"]).stdout:
            # They are on by default from PostgreSQL 18, and earlier versions lack the option.
            options.append("--no-data-checksums")
        context.run([programs / "initdb", "-D", self.data, *options], user=self.user)
        serve: list[object] = [programs / "postgres", "-D", self.data, "-k", self.sockets]
        # The RHEL family's template sends the log to a file, where `ready` would never be seen.
        serve += ["-c", "listen_addresses=", "-c", "logging_collector=off", "-c", "log_destination=stderr"]
        serve += ["-c", f"max_connections={self._connections}"]
        if context.settings.get("buffers"):
            serve += ["-c", f"shared_buffers={context.settings['buffers'] // 1024}kB"]
        for name, value in self._settings().items():
            serve += ["-c", f"{name}={value}"]
        return serve

    def _settings(self) -> dict[str, object]:
        given = self.context.settings.items()
        return {found[1]: value for name, value in given if (found := PG_SETTING.fullmatch(name))}

    def _describe(self) -> dict[str, str]:
        names = ["server_version", "fsync", "synchronous_commit", "wal_sync_method", "shared_buffers"]
        names += ["data_checksums", *self._settings()]
        row = self._select(", ".join(f"current_setting('{name}')" for name in [*names, "data_directory"]))
        return dict(zip([*names, "data"], row.split("\x1f", len(names))))

    def _select(self, columns: str) -> str:
        # A setting's value may contain the default separator, a bar.
        query = self.client("psql", "-XAt", "-F", "\x1f", "-c", f"SELECT {columns}")
        return self.context.run(query).stdout.rstrip("\n")


class DatabaseTool(Tool):
    """A tool whose `prepare` sets `server` and starts it."""

    server: Server | None = None

    def clean_up(self) -> None:
        if self.server:
            self.server.stop()
