"""The memory that decoding takes, by a video codec's header. HEIC and AVIF pictures use these codecs too."""

from contextlib import suppress
from typing import Any, NamedTuple

_SAMPLES = (1, 1.5, 2, 3)  # in a pixel, by chroma format: grey, 4:2:0, 4:2:2, 4:4:4
_MOTION_BYTES = 0.75  # for each pixel of each frame held
_TABLE_BYTES = 0.6  # for each pixel, once
_STILL_TABLE_BYTES = 0.9
_AV1_SEQUENCE_HEADER = 1
_HEVC_SPS = 33
_H264_PROFILES_WITH_CHROMA = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)
# For codecs whose header does not say. VP9 and AV1 have eight references, and the rest two at most.
_FRAMES_HELD = {"h264": 7, "hevc": 7, "vp9": 9, "av1": 9}
_OTHER_FRAMES_HELD = 3


class Coding(NamedTuple):
    pixel_bytes: float
    frames: int = 1  # that the decoder holds at once

    def still_bytes(self, pixels: int) -> int:
        """Estimate what FFmpeg takes to decode one picture."""
        return int(pixels * (self.pixel_bytes + _STILL_TABLE_BYTES))

    def decoder_bytes(self, pixels: int) -> int:
        """Estimate what FFmpeg takes to decode frames of so many pixels."""
        return int(pixels * (self.frames * (self.pixel_bytes + _MOTION_BYTES) + _TABLE_BYTES))


class _Bits:
    """Reads a parameter set. Past its end, it raises `IndexError`."""

    def __init__(self, data: bytes) -> None:
        self._data, self._position = data, 0

    def take(self, count: int) -> int:
        value = 0
        for position in range(self._position, self._position + count):
            value = value << 1 | self._data[position // 8] >> 7 - position % 8 & 1
        self._position += count
        return value

    def golomb(self) -> int:
        zeros = 0
        while not self.take(1):
            zeros += 1
        return (1 << zeros) - 1 + self.take(zeros)

    def skip_golombs(self, count: int) -> None:
        for _ in range(count):
            self.golomb()


def _unit_bits(unit: bytes) -> _Bits:
    """Open an H.264 or HEVC unit, without the bytes that keep it from looking like a start code."""
    return _Bits(unit.replace(b"\0\0\3", b"\0\0"))


def _pixel_bytes(chroma_format: int, is_deep: bool) -> float:
    return _SAMPLES[chroma_format] * (2 if is_deep else 1)


def hevc_pixel_bytes(configuration: bytes) -> float:
    """Read an `hvcC` box."""
    return _pixel_bytes(configuration[16] & 3, configuration[17] & 7 > 0)


def av1_pixel_bytes(configuration: bytes) -> float:
    """Read an `av1C` box."""
    flags = configuration[2]
    chroma_format = 0 if flags & 0x10 else 1 if flags & 0x04 else 2 if flags & 0x08 else 3
    return _pixel_bytes(chroma_format, flags & 0x40 > 0)


def _skip_av1_operating_points(bits: _Bits) -> None:
    delay_bits = 0
    if bits.take(1):  # timing
        bits.take(64)
        if bits.take(1):
            bits.golomb()
        if bits.take(1):  # a decoder model
            delay_bits = bits.take(5) + 1
            bits.take(42)
    has_display_delays = bits.take(1)
    for _ in range(bits.take(5) + 1):
        if bits.take(17) & 31 > 7:  # its level
            bits.take(1)
        if delay_bits and bits.take(1):
            bits.take(2 * delay_bits + 1)
        if has_display_delays and bits.take(1):
            bits.take(4)


def av1_frame_pixels(opening: bytes) -> int:
    """Read the frame size from the first bytes of an AV1 picture (AV1 specification, 5.5). 0 if it is not there."""
    bits = _Bits(opening)
    with suppress(IndexError):
        while True:
            header, length, shift = bits.take(8), 0, 0
            bits.take(8 if header & 4 else 0)  # an extension
            while header & 2:
                part = bits.take(8)
                length, shift = length | (part & 127) << shift, shift + 7
                if part < 128:
                    break
            if header >> 3 & 15 == _AV1_SEQUENCE_HEADER:
                break
            bits.take(8 * length)
        if bits.take(5) & 1:  # the short header of a still picture
            bits.take(5)
        else:
            _skip_av1_operating_points(bits)
        width_bits, height_bits = bits.take(4) + 1, bits.take(4) + 1
        return (bits.take(width_bits) + 1) * (bits.take(height_bits) + 1)
    return 0


def _hevc_sequence(configuration: bytes) -> bytes:
    position = 23
    for _ in range(configuration[22]):
        kind, count = configuration[position] & 63, int.from_bytes(configuration[position + 1 : position + 3])
        position += 3
        for _ in range(count):
            start = position + 2
            position = start + int.from_bytes(configuration[position:start])
            if kind == _HEVC_SPS:
                return configuration[start:position]
    return b""


def _hevc_frames(configuration: bytes) -> int:
    """Read the size of the decoded picture buffer (ITU-T H.265, 7.3.2.2)."""
    bits = _unit_bits(_hevc_sequence(configuration)[2:])
    sub_layers = bits.take(8) >> 1 & 7
    bits.take(96)  # profile, tier and level
    stated = [(bits.take(1), bits.take(1)) for _ in range(8 if sub_layers else 0)][:sub_layers]
    bits.take(sum(88 * profile + 8 * level for profile, level in stated))
    bits.golomb()  # its id
    if bits.golomb() == 3:  # chroma format
        bits.take(1)
    bits.skip_golombs(2)  # width and height
    if bits.take(1):
        bits.skip_golombs(4)  # cropping
    bits.skip_golombs(3)  # bit depths, and the length of a picture's number
    if bits.take(1):
        bits.skip_golombs(3 * sub_layers)  # the last layer needs the most
    return bits.golomb() + 1


def _skip_scaling_list(bits: _Bits, length: int) -> None:
    scale = 8
    for _ in range(length):
        coded = bits.golomb()
        scale = (scale + ((coded + 1) // 2 if coded % 2 else -coded // 2)) % 256
        if not scale:
            return


def _h264_coding(configuration: bytes) -> Coding:
    """Read the first sequence parameter set of an `avcC` box (ITU-T H.264, 7.3.2.1.1)."""
    bits = _unit_bits(configuration[9 : 8 + int.from_bytes(configuration[6:8])])
    profile, chroma_format, extra_depth = bits.take(24) >> 16, 1, 0
    bits.golomb()  # its id
    if profile in _H264_PROFILES_WITH_CHROMA:
        if (chroma_format := bits.golomb()) == 3:
            bits.take(1)
        extra_depth = max(bits.golomb(), bits.golomb())
        if bits.take(2) & 1:
            for number in range(12 if chroma_format == 3 else 8):
                if bits.take(1):
                    _skip_scaling_list(bits, 16 if number < 6 else 64)
    bits.golomb()  # the length of a frame's number
    order_type = bits.golomb()
    if order_type == 0:
        bits.golomb()
    elif order_type == 1:
        bits.take(1)
        bits.skip_golombs(2)
        bits.skip_golombs(bits.golomb())
    # Beside its references: the frame being decoded, and one waiting to be shown.
    return Coding(_pixel_bytes(chroma_format, extra_depth > 0), bits.golomb() + 2)


def coding_of(context: Any) -> Coding:
    """Read the header of a stream that PyAV has opened. What it leaves unsaid is taken to be as usual."""
    name, configuration = context.codec.canonical_name, context.extradata or b""
    frames = _FRAMES_HELD.get(name, _OTHER_FRAMES_HELD)
    if configuration.startswith(b"\0\0"):  # outside MP4 and Matroska it has another form, which is not read
        configuration = b""
    with suppress(IndexError):
        if name == "h264":
            return _h264_coding(configuration)
        if name == "hevc":
            return Coding(hevc_pixel_bytes(configuration), _hevc_frames(configuration) + 1)
        if name == "av1":
            return Coding(av1_pixel_bytes(configuration), frames)
    return Coding(context.format.padded_bits_per_pixel / 8 if context.format else _SAMPLES[1], frames)
