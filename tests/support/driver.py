"""A fake /dev/CSI_dev, and the records that the real one gives, laid out without our own header code."""

import fcntl
import os
import struct
import threading
import time
import zlib
from itertools import count

from adapose.atheros import bits

TRANSMITTER = "02:12:34:56:78:02"
SLOT_BYTES = 4096


def probe_frame(sequence, sender=TRANSMITTER, boot_id=1, rate_hz=1000):
    """A QoS data frame. The chip puts two bytes of padding behind its header, outside the checksum."""
    header = b"\x88\x01\x2c\x00" + bytes(6) + bytes.fromhex(sender.replace(":", "")) + bytes(10)
    body = bytes.fromhex("aaaa0300000088b5") + struct.pack(">4sIIH", b"ADP1", boot_id, sequence, rate_hz)
    return header + b"\xde\xad" + body + struct.pack("<I", zlib.crc32(header + body))


def record(csi_block, frame, shape=(3, 1, 114), time_us=0, rssi_db=(40, 42, 38), phy_error=0):
    rx, streams, tones = shape
    fields = time_us, len(csi_block), 5180, phy_error, 0, 0x80, tones > 56, tones, rx, streams, 45, *rssi_db, len(frame)
    body = struct.pack(">QHH7B4bH", *fields) + csi_block + frame
    return body + struct.pack(">H", len(body))


def probe_records(packets, rate_hz=1000, sender=TRANSMITTER, sequence_step=1, boot_id=1, **changes):
    """Endless: the packets round and round, each on its own probe."""
    blocks = [block.tobytes() for block in bits.pack(packets.csi)]
    for number in count():
        frame = probe_frame(number * sequence_step, sender, boot_id, rate_hz)
        fields = {"csi_block": blocks[number % len(blocks)], "frame": frame, "shape": packets.shape}
        yield record(**fields | {"time_us": time.monotonic_ns() // 1000 % 2**32} | changes)


def losing(records, is_lost):
    """For `FakeDriver.play`: the probes whose number `is_lost` take their turn on the air, and never arrive."""
    return (b"" if is_lost(number) else data for number, data in enumerate(records))


class FakeDriver:
    """A FIFO in packet mode, so one read is one record. Like the driver, it drops what has no slot and tells nobody."""

    def __init__(self, path, slots=256):
        os.mkfifo(path)
        self._pipe = os.open(path, os.O_RDWR)
        fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, slots * SLOT_BYTES)
        fcntl.fcntl(self._pipe, fcntl.F_SETFL, os.O_DIRECT | os.O_NONBLOCK)
        self._stopping, self._thread = threading.Event(), None
        self.written = self.dropped = 0

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()
        os.close(self._pipe)

    def offer(self, data):
        assert len(data) <= SLOT_BYTES
        try:
            os.write(self._pipe, data)
        except BlockingIOError:
            return False
        self.written += 1
        return True

    def write(self, records):
        """As fast as they are read, with none dropped."""
        for data in records:
            deadline_s = time.monotonic() + 10
            while not self.offer(data):
                assert time.monotonic() < deadline_s, "the agent has stopped reading"
                time.sleep(0.0005)

    def play(self, records, rate_hz):
        """In the background, at a radio's pace."""

        def run():
            start_s = time.monotonic()
            for number in count():
                if self._stopping.wait(start_s + number / rate_hz - time.monotonic()):
                    return
                if (data := next(records, None)) is None:
                    return
                if data:
                    self.dropped += not self.offer(data)

        self.stop()
        self._stopping.clear()
        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()

    def stop(self):
        self._stopping.set()
        if self._thread:
            self._thread.join()
