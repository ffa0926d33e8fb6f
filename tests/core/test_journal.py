from pathlib import Path

from mcap.reader import make_reader
from mcap.records import MessageIndex
from mcap.stream_reader import StreamReader

from adapose.session.journal import Journal, read_journal


def test_a_finished_file_indexes_each_message_as_older_readers_need(caplog):
    journal = Journal(Path("log.mcap"), {"/a": "json", "/b": "json"})
    for number, channel in enumerate([1, 2, 1]):
        journal.append(channel, number, b"{}")
    journal.close()
    with Path("log.mcap").open("rb") as file:
        chunks = make_reader(file).get_summary().chunk_indexes
    assert [list(chunk.message_index_offsets) for chunk in chunks] == [[1], [2], [1]]
    assert sum(isinstance(record, MessageIndex) for record in StreamReader("log.mcap").records) == 3
    assert [message.log_time for message in read_journal(Path("log.mcap"))] == [0, 1, 2]
    assert not caplog.text
