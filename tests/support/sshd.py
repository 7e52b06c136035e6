"""Hosts that are real sshd processes on this machine, each behind a proxy that breaks its connections.

The proxy cannot read SSH. So wrappers on the host report each phase of a block, and wait for the proxy.
"""

import contextlib
import selectors
import socket
import subprocess
import threading
import time

from tests.support.native import ROOT, wait_until

PACKAGES = ROOT / ".venv/sshd"
PHASES = ("before-filesystem", "mkfs", "after-filesystem", "before-runner", "after-runner", "sample", "fetch")
_SCRIPTS = {
    "phase": """
        mv "$host/armed/$1" "$host/reached/$1" 2>/dev/null || exit 1
        while [ -e "$host/reached/$1" ]; do sleep 0.05; done
    """,
    # Ansible's interpreter. With pipelining, the module comes on standard input.
    "python": """
        code=$(cat "$@")
        module=$(printf %s "$code" | sed -n 's/^ARGUMENTS = .*"module": "\\([a-z_]*\\)".*/\\1/p')
        [ -n "$module" ] ||
            module=$(printf %s "$code" | sed -n "s/.*module_fqn='ansible.modules.\\([a-z]*\\)'.*/\\1/p")
        "$host/bin/phase" "before-$module"
        # Never install anything on this machine.
        if [ "$module" = apt ]; then touch "$host/apt-ran"; exit 1; fi
        answer=$(printf '%s\\n' "$code" | /usr/bin/python3 "$@"); status=$?
        "$host/bin/phase" "after-$module"
        printf '%s\\n' "$answer"; exit $status
    """,
    # After a fault it is slow, so that the call is sent again while the first is still at work.
    "mkfs.ext4": """
        [ "$1" != -V ] || exec /sbin/mkfs.ext4 -V
        echo began >> "$host/mkfs.log"
        if "$host/bin/phase" mkfs; then sleep 6; fi
        /sbin/mkfs.ext4 "$@" && echo ended >> "$host/mkfs.log"
    """,
    "flock": """
        "$host/bin/phase" sample
        if rm "$host/fail-a-poll" 2>/dev/null; then echo "flock: out of memory" >&2; exit 71; fi
        exec /usr/bin/flock "$@"
    """,
    "dpkg-query": """
        /usr/bin/dpkg-query "$@"
        [ ! -e "$host/apt-ran" ] || echo installed made-up 1
    """,
    "modprobe": "true",
    "tail": """
        if grep -qs '"outcome"' "$3"; then "$host/bin/phase" fetch; fi
        exec /usr/bin/tail "$@"
    """,
}


def _listening():
    return socket.create_server(("127.0.0.1", 0))


def _new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


class Proxy(threading.Thread):
    """`faults` has, for each phase, what to do on reaching it: a list of functions that take the proxy."""

    def __init__(self, folder, port, faults):
        super().__init__(daemon=True)
        self.faults = {phase: list(each) for phase, each in faults.items()}
        self.is_down, self.has_ended, self.logins, self.first_login_takes = False, False, 0, 0
        self._folder, self._behind, self._door = folder, port, _listening()
        self.port = self._door.getsockname()[1]
        self._peers, self._silenced = {}, []
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._door, selectors.EVENT_READ)
        for phase in faults:
            (folder / "armed" / phase).touch()

    def silence(self):
        """As a firewall that forgets the open connections: nothing passes, and neither end is told."""
        self._silenced += self._detach(*self._peers)

    def cut(self):
        for end in self._detach(*self._peers):
            end.close()

    def _detach(self, *ends):
        for end in ends:
            self._selector.unregister(end)
            del self._peers[end]
        return ends

    def run(self):
        while not self.has_ended:
            for key, _ in self._selector.select(0.05):
                if key.fileobj is self._door:
                    self._accept()
                elif key.fileobj in self._peers:
                    self._forward(key.fileobj)
            for reached in (self._folder / "reached").iterdir():
                self.faults[reached.name].pop(0)(self)
                if self.faults[reached.name]:
                    (self._folder / "armed" / reached.name).touch()
                reached.unlink()
        for end in (self._door, *self._peers, *self._silenced, self._selector):
            end.close()

    def _accept(self):
        near = self._door.accept()[0]
        if self.is_down:
            near.close()
            return
        time.sleep(0 if self.logins else self.first_login_takes)
        self.logins += 1
        far = socket.create_connection(("127.0.0.1", self._behind))
        self._peers.update({near: far, far: near})
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._selector.register(end, selectors.EVENT_READ)

    def _forward(self, source):
        with contextlib.suppress(OSError):
            if data := source.recv(1 << 16):
                self._peers[source].sendall(data)
                return
        for end in self._detach(source, self._peers[source]):
            end.close()


class Host:
    """A host of the Lab, whose user has a sudo password, a decimal comma and a .bashrc that prints."""

    def __init__(self, lab, name, faults=None, sudo="", **variables):
        assert list(PACKAGES.glob("*.deb")), "run `make setup-test`"
        self.folder = folder = lab.home / name
        for each in ("own", "user", "bin", "armed", "reached"):
            (folder / each).mkdir(parents=True)
        for script, text in _SCRIPTS.items():
            lab.write(f"{name}/bin/{script}", f"#!/bin/sh\nhost={folder}\n{text}\n", executable=True)
        lab.write(f"{name}/user/.bashrc", r"printf '\033]0;a title\007'")
        lab.write(f"{name}/authorized", _new_key(folder / "key"))
        self.known_hosts = lab.write(f"{name}/known_hosts", f"* {_new_key(folder / 'host_key')}")
        path = f"{folder}/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        rules = f"!fqdn, !syslog, !lecture, timestamp_timeout=0, secure_path={path}"
        lab.write(f"{name}/sudoers", f"Defaults {rules}\n{sudo}\ntester ALL=(ALL) ALL\n")
        with _listening() as free:
            port = free.getsockname()[1]
        config = f"""
            ListenAddress 127.0.0.1:{port}
            HostKey {folder}/host_key
            AuthorizedKeysFile {folder}/authorized
            AuthenticationMethods publickey
            AllowUsers tester
            StrictModes no
            PidFile none
            SetEnv LC_NUMERIC=de_DE
            Subsystem sftp internal-sftp
        """
        lab.write(f"{name}/sshd_config", config)
        self.proxy = Proxy(folder, port, faults or {})
        options = f"-F none -o IdentitiesOnly=yes -o UserKnownHostsFile={self.known_hosts} -o BatchMode=yes"
        lab.hosts[name].update(
            ansible_connection="ssh",
            ansible_host="127.0.0.1",
            ansible_port=self.proxy.port,
            ansible_user="tester",
            ansible_become_password="secret",
            ansible_private_key_file=str(folder / "key"),
            ansible_ssh_common_args=options,
            ansible_control_path_dir=str(lab.home / "cp"),
            ansible_python_interpreter=str(folder / "bin/python"),
        )
        lab.hosts[name].update(variables)

    def __enter__(self):
        script = ROOT / "tests/support/sshd-host"
        self._sshd = subprocess.Popen(["unshare", "--mount", script, self.folder, PACKAGES])
        wait_until(lambda: "Server listening" in self.read("sshd.log") or self._sshd.poll() is not None)
        assert self._sshd.poll() is None, self.read("sshd.log")
        self.proxy.start()
        return self

    def __exit__(self, *_):
        """Each session ends with its connection, and the namespace with the last session."""
        self.proxy.has_ended = True
        self.proxy.join()
        for waiting in (*self.folder.glob("armed/*"), *self.folder.glob("reached/*")):
            waiting.unlink(missing_ok=True)
        self._sshd.terminate()
        self._sshd.wait()

    def read(self, name):
        return (self.folder / name).read_text() if (self.folder / name).exists() else ""

    def set_password(self, password):
        inside = ["nsenter", "--mount", "--target", str(self._sshd.pid)]
        subprocess.run([*inside, "chpasswd", "-c", "SHA256"], input=f"tester:{password}".encode(), check=True)
