"""A loopback TCP relay that can be slow or unplugged. Like a real cable, it then goes silent and closes nothing."""

import select
import socket
import threading
import time
from collections import deque
from contextlib import ExitStack, suppress
from dataclasses import replace


class Cable:
    def __init__(self, address, delay_s=lambda: 0):
        """`delay_s` is drawn for each piece, in each direction. As in TCP, none overtakes another."""
        self._target, self._listener = (address.host, address.port), socket.create_server(("127.0.0.1", 0))
        self.address = replace(address, host="127.0.0.1", port=self._listener.getsockname()[1])
        self.is_plugged_in, self._is_open, self._delay_s = True, True, delay_s
        self._thread = threading.Thread(target=self._relay)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._is_open = False
        self._thread.join()

    def _relay(self):
        peers, on_the_way = {}, {}
        with self._listener, ExitStack() as sockets:
            while self._is_open:
                if not self.is_plugged_in:
                    peers.clear()
                due_s = [on_the_way[end][0][0] - time.monotonic() for end in peers if on_the_way[end]]
                for ready in select.select([self._listener, *peers], [], [], max(0, min([0.02, *due_s])))[0]:
                    with suppress(OSError, KeyError):
                        if ready is self._listener:
                            near = sockets.enter_context(ready.accept()[0])
                            if self.is_plugged_in:
                                far = sockets.enter_context(socket.create_connection(self._target))
                                peers |= {near: far, far: near}
                                for end in near, far:
                                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                                    on_the_way[end] = deque()
                        elif data := ready.recv(1 << 16):
                            on_the_way[peers[ready]].append((time.monotonic() + self._delay_s(), data))
                        else:
                            peers.pop(peers.pop(ready))
                for end in peers:
                    while on_the_way[end] and on_the_way[end][0][0] <= time.monotonic():
                        with suppress(OSError):
                            end.sendall(on_the_way[end].popleft()[1])
