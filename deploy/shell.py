"""Commands and files on a router. Its Dropbear has no SFTP, and its BusyBox no checksum but MD5."""

import hashlib
import shlex
import socket
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple, Self

import paramiko

from adapose.errors import AdaposeError

COMMAND_TIMEOUT_S = 60
NETWORK_ERRORS = (OSError, EOFError, paramiko.SSHException)

Credential = paramiko.PKey | str | None
"""A key, a password, or nothing: a blank password is refused, and only the method `none` opens a fresh router."""


class ConnectionLostError(AdaposeError):
    def __init__(self, host: str) -> None:
        super().__init__(f"The connection to {host} was lost. Check the cable, and run this again.")


class Result(NamedTuple):
    status: int
    output: bytes
    errors: str


class Shell:
    def __init__(self, host: str, connection: socket.socket, transport: paramiko.Transport) -> None:
        self.host, self._socket, self._transport = host, connection, transport
        self.host_key = transport.get_remote_server_key().fingerprint
        self.router_ip: str = connection.getpeername()[0]
        self.laptop_ip: str = connection.getsockname()[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        # paramiko lets go of the socket a moment later. If the router's address is gone by then, Dropbear holds one of
        # its five places for logging in for minutes.
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._transport.close()

    def authenticate(self, credential: Credential) -> bool:
        try:
            if credential is None:
                self._transport.auth_none("root")
            elif isinstance(credential, str):
                self._transport.auth_password("root", credential)
            else:
                self._transport.auth_publickey("root", credential)
        except paramiko.AuthenticationException:
            return False
        except NETWORK_ERRORS as error:
            raise ConnectionLostError(self.host) from error
        self._transport.set_keepalive(5)  # a router that has restarted answers this with a reset
        return True

    def execute(self, command: str, stdin: bytes = b"", timeout_s: float = COMMAND_TIMEOUT_S) -> Result:
        """Secrets and long input go in `stdin`: every process can read a command, and Dropbear limits its length."""
        try:
            with self._transport.open_session(timeout=timeout_s) as channel:
                channel.settimeout(timeout_s)
                channel.exec_command(command)
                channel.sendall(stdin)
                channel.shutdown_write()
                output, errors = channel.makefile("rb").read(), channel.makefile_stderr("rb").read()
                channel.status_event.wait(timeout_s)
                status = channel.exit_status
        except NETWORK_ERRORS as error:
            raise ConnectionLostError(self.host) from error
        if status < 0:
            raise ConnectionLostError(self.host)
        return Result(status, output, errors.decode(errors="replace").strip())

    def run(self, command: str, stdin: bytes = b"") -> str:
        """The output of a command that must succeed."""
        return self._output(command, stdin).decode(errors="replace").strip()

    def succeeds(self, command: str) -> bool:
        return self.execute(command).status == 0

    def checksum(self, path: str) -> str:
        """Empty for a file that is not there."""
        return self.execute(f"md5sum {shlex.quote(path)}").output[:32].decode()

    def download(self, path: str) -> bytes:
        data = self._output(f"cat {shlex.quote(path)}")
        if md5(data) != self.checksum(path):
            raise AdaposeError(f"{path} was damaged on its way from {self.host}. Try another cable.")
        return data

    def upload(self, data: bytes, path: str, mode: int = 0o600) -> None:
        """`path` changes only once all of the data has arrived and been checked."""
        draft, folder = shlex.quote(f"{path}.partial"), shlex.quote(str(PurePosixPath(path).parent))
        self.run(f"mkdir -p {folder} && umask 077 && cat >{draft}", data)
        if self.checksum(f"{path}.partial") != md5(data):
            self.run(f"rm {draft}")
            raise AdaposeError(
                f"{path} was damaged on its way to {self.host}. Restart the router, or try another cable."
            )
        self.run(f"chmod {mode:o} {draft} && mv {draft} {shlex.quote(path)}")

    def _output(self, command: str, stdin: bytes = b"") -> bytes:
        result = self.execute(command, stdin)
        if result.status:
            cause = result.errors or result.output.decode(errors="replace").strip() or f"status {result.status}"
            raise AdaposeError(f"On {self.host}, `{command}` failed: {cause}. Restart the router and run this again.")
        return result.output


def md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()
