"""A loopback TCP relay that can be unplugged. Like a real cable, it then goes silent without closing anything."""

import select
import socket
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import replace


class Cable:
    def __init__(self, address, delay_s=0):
        self._delay_s = delay_s
        self._target, self._listener = (address.host, address.port), socket.create_server(("127.0.0.1", 0))
        self.address = replace(address, host="127.0.0.1", port=self._listener.getsockname()[1])
        self.is_plugged_in, self._is_open = True, True
        self._thread = threading.Thread(target=self._relay)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._is_open = False
        self._thread.join()

    def _relay(self):
        peers = {}
        with self._listener, ExitStack() as sockets:
            while self._is_open:
                if not self.is_plugged_in:
                    peers.clear()
                for ready in select.select([self._listener, *peers], [], [], 0.02)[0]:
                    with suppress(OSError, KeyError):
                        if ready is self._listener:
                            near = sockets.enter_context(ready.accept()[0])
                            if self.is_plugged_in:
                                far = sockets.enter_context(socket.create_connection(self._target))
                                peers |= {near: far, far: near}
                        elif data := ready.recv(1 << 16):
                            time.sleep(self._delay_s)
                            peers[ready].sendall(data)
                        else:
                            peers.pop(peers.pop(ready))
