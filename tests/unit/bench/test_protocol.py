import zlib

from clprobe.bench.engines.protocol import Transcript


def heard(*lines):
    transcript = Transcript()
    for line in lines:
        transcript.hear(line.encode())
    return transcript


def test_only_what_a_checksum_vouches_for_is_kept():
    good = "@clprobe data 6162\r\n", "driver chatter\n", f"@clprobe crc {zlib.crc32(b'ab')} \n"
    cut = heard(*good, "@clprobe data 63\n", "@clprobe cr")
    assert (cut.capture, cut.ending, list(cut.other_output)) == (b"ab", "", ["driver chatter"])
    damaged = heard(*good, "@clprobe data 63\n", "@clprobe crc 1 \n", "@clprobe end 0\n")
    assert (damaged.capture, damaged.ending) == (b"ab", "garbled")
