"""The lines of text in which ESP32 boards report CSI, whether they come from a file or a serial port."""

from adapose.esp32.lines import LineError, Packet, parse_lines

__all__ = ["LineError", "Packet", "parse_lines"]
