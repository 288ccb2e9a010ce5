# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Walks a baseline JPEG scan for each block's DC coefficient, which is the picture at 1/8 scale (ITU-T T.81, F.2.2).

The 63 AC coefficients between two DCs cannot be jumped over, but they need no values: one table lookup passes as
many of their codes as the next 12 bits hold.

The bytes are untrusted. The scan is read only by `top_up`, into a window that always has room for the longest
possible MCU after the read position, so the inner loops need no checks. Anything irregular gives up.
"""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memchr, memcpy, memmove


cdef extern from *:
    """
    static inline uint64_t load_big_endian(const uint8_t *bytes) {
        uint64_t word;
        memcpy(&word, bytes, 8);
    #if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
        word = __builtin_bswap64(word);
    #endif
        return word;
    }
    """
    uint64_t load_big_endian(const uint8_t *bytes) noexcept nogil
    bint unlikely(bint) noexcept nogil


cdef enum:
    MAX_COMPONENTS = 3
    MAX_MCU_BLOCKS = 10
    MAX_CODE_BITS = 16
    BLOCK_COEFFICIENTS = 64
    # Each of a block's symbols takes at most 16 + 15 bits. The bit buffer loads up to 16 bytes ahead.
    MAX_MCU_BYTES = MAX_MCU_BLOCKS * BLOCK_COEFFICIENTS * 4 + 16
    WINDOW_BYTES = 16384

    SHORT_CODE_BITS = 9
    SKIP_BITS = 12
    # A skip advances by less than a block, plus this if it includes the end-of-block code.
    ENDS_BLOCK = 128
    NO_SKIP = BLOCK_COEFFICIENTS  # the first code is longer than the lookup


cdef struct Code:
    # A match is (code length << 8 | symbol), and 0 is none.
    uint16_t short_matches[1 << SHORT_CODE_BITS]
    uint32_t stop[MAX_CODE_BITS + 1]  # by length: the first 16 bits that no code this short begins
    int first_symbol[MAX_CODE_BITS + 1]  # by length: a code's value plus this is its place in `symbols`
    uint8_t symbols[256]


cdef struct Skips:
    uint16_t by_bits[1 << SKIP_BITS]  # coefficients advanced << 8 | bits used


cdef struct Component:
    Code dc
    Code ac
    const Skips *skips
    uint8_t *plane
    Py_ssize_t stride
    int across  # blocks in an MCU
    int down
    int step  # of the DC's quantizer
    int dc_value


cdef struct Window:
    const uint8_t *source  # the part of the scan that is not in `bytes` yet
    const uint8_t *source_end
    bint at_marker  # or at the end of the scan
    Py_ssize_t filled
    uint8_t bytes[WINDOW_BYTES + MAX_MCU_BYTES]


cdef struct Decoder:
    Component components[MAX_COMPONENTS]
    Skips skips[MAX_COMPONENTS]
    Window window  # last, so that a sanitizer would see a read past it


cdef struct Bits:
    uint64_t buffer  # the next bits, from the top
    uint64_t count
    const uint8_t *next


# Tables

cdef bint build_code(Code *code, const uint8_t[::1] table) noexcept nogil:
    """`table` is as in a DHT segment: how many codes there are of each length, then their symbols."""
    cdef int length, index, spare_bits, fill, symbols = 0
    cdef uint32_t value = 0
    if not MAX_CODE_BITS < table.shape[0] <= MAX_CODE_BITS + 256:
        return False
    for length in range(1, MAX_CODE_BITS + 1):
        code.first_symbol[length] = symbols - <int>value
        for index in range(table[length - 1]):
            # No code may be all ones.
            if MAX_CODE_BITS + symbols >= table.shape[0] or value + 1 >= 1u << length:
                return False
            code.symbols[symbols] = table[MAX_CODE_BITS + symbols]
            spare_bits = SHORT_CODE_BITS - length
            if spare_bits >= 0:
                for fill in range(1 << spare_bits):
                    code.short_matches[value << spare_bits | fill] = length << 8 | code.symbols[symbols]
            symbols += 1
            value += 1
        code.stop[length] = value << (MAX_CODE_BITS - length)
        value <<= 1
    return True


cdef inline uint32_t match(const Code *code, uint64_t buffer) noexcept nogil:
    cdef uint32_t found = code.short_matches[buffer >> (64 - SHORT_CODE_BITS)]
    cdef uint32_t head = buffer >> (64 - MAX_CODE_BITS)
    cdef int length
    if unlikely(not found):
        for length in range(SHORT_CODE_BITS + 1, MAX_CODE_BITS + 1):
            if head < code.stop[length]:
                return length << 8 | code.symbols[code.first_symbol[length] + <int>(head >> (MAX_CODE_BITS - length))]
    return found


cdef inline uint32_t ac_bits(uint32_t found) noexcept nogil:
    return (found >> 8) + (found & 15)


cdef inline uint32_t ac_advance(uint32_t found) noexcept nogil:
    """A symbol is a run of zeros and a size. Size 0 ends the block, unless the run is 15."""
    return (found >> 4 & 15) + 1 if found & 15 or found & 255 == 0xF0 else ENDS_BLOCK


cdef void build_skips(Skips *skips, const Code *code) noexcept nogil:
    cdef int bits
    cdef uint32_t used, advance, found
    for bits in range(1 << SKIP_BITS):
        used = advance = 0
        # The last code must lie within the lookup, but its value's bits need not.
        while used < SKIP_BITS and advance < BLOCK_COEFFICIENTS - 16:
            found = match(code, <uint64_t>bits << (64 - SKIP_BITS) << used)
            if not found or used + (found >> 8) > SKIP_BITS:
                break
            used += ac_bits(found)
            advance += ac_advance(found)
        skips.by_bits[bits] = (advance if used else NO_SKIP) << 8 | used


# Reading

cdef void top_up(Window *window, Py_ssize_t used) noexcept nogil:
    """Drops the `used` bytes, and copies on from the scan without the zero that follows each FF in it."""
    cdef const uint8_t *escape
    cdef Py_ssize_t length
    window.filled -= used
    memmove(window.bytes, &window.bytes[used], window.filled)
    while window.filled < WINDOW_BYTES and not window.at_marker:
        length = min(WINDOW_BYTES - window.filled, window.source_end - window.source)
        escape = <const uint8_t *>memchr(window.source, 0xFF, length)
        if escape:
            length = escape - window.source
        memcpy(&window.bytes[window.filled], window.source, length)
        window.filled += length
        window.source += length
        if escape and window.source_end - escape >= 2 and escape[1] == 0:
            window.bytes[window.filled] = 0xFF
            window.filled += 1
            window.source += 2
        else:
            window.at_marker = escape != NULL or window.source == window.source_end


cdef bint pass_restart_marker(Window *window, int number) noexcept nogil:
    while window.source_end - window.source > 2 and window.source[1] == 0xFF:
        window.source += 1  # fill bytes
    if window.source_end - window.source < 2 or window.source[1] != 0xD0 + number:
        return False
    window.source += 2
    window.at_marker = False
    return True


cdef inline void refill(Bits *bits) noexcept nogil:
    """To at least 56 bits, without a branch."""
    bits.buffer |= load_big_endian(bits.next) >> bits.count
    bits.next += (63 - bits.count) >> 3
    bits.count |= 56


cdef inline void drop(Bits *bits, uint64_t count) noexcept nogil:
    bits.buffer <<= count
    bits.count -= count


cdef inline Bits bits_from(const Window *window, Py_ssize_t position) noexcept nogil:
    cdef Bits bits = Bits(0, 0, &window.bytes[position >> 3])
    refill(&bits)
    drop(&bits, position & 7)
    return bits


cdef inline Py_ssize_t position_of(const Bits *bits, const Window *window) noexcept nogil:
    return 8 * (bits.next - &window.bytes[0]) - <Py_ssize_t>bits.count


# Decoding. At least 25 bits are in the buffer between symbols, so a lookup never waits for the refill.

cdef inline bint read_dc(Bits *bits, Component *component, uint8_t *pixel) noexcept nogil:
    cdef uint32_t found = match(&component.dc, bits.buffer)
    cdef uint32_t size = found & 255
    if unlikely(not found or size > 15):
        return False
    refill(bits)
    cdef uint64_t value_bits = bits.buffer << (found >> 8)
    drop(bits, (found >> 8) + size)
    # A value whose first bit is 0 stands for a negative number.
    cdef int negative = <int>(value_bits >> 63) - 1
    component.dc_value += <int>(value_bits >> 32 >> (32 - size)) + (negative & (1 - (1 << size)))
    cdef int64_t level = (<int64_t>component.dc_value * component.step + 4) >> 3
    pixel[0] = min(max(level + 128, 0), 255)
    return -512 <= level < 512  # no picture has more, and libjpeg wraps around there


cdef inline bint skip_ac(Bits *bits, const Component *component) noexcept nogil:
    cdef const uint16_t *skips = &component.skips.by_bits[0]
    cdef uint32_t skip, after, found, index = 1
    while True:
        skip = skips[bits.buffer >> (64 - SKIP_BITS)]
        refill(bits)
        after = index + (skip >> 8)
        if after < BLOCK_COEFFICIENTS:
            drop(bits, skip & 63)
            index = after
        elif ENDS_BLOCK <= after < ENDS_BLOCK + BLOCK_COEFFICIENTS:
            drop(bits, skip & 63)
            return True
        else:
            # A long code; or a block that fills up, and so has no end code for the skip to stop at.
            found = match(&component.ac, bits.buffer)
            if unlikely(not found):
                return False
            drop(bits, ac_bits(found))
            index += ac_advance(found)
            if index >= BLOCK_COEFFICIENTS:
                return True


cdef inline bint read_mcu(Bits *bits, Component *components, int count, int row, int column) noexcept nogil:
    cdef Component *component
    cdef uint8_t *pixels
    cdef int number, _, x
    for number in range(count):
        component = &components[number]
        pixels = component.plane + row * component.down * component.stride + column * component.across
        for _ in range(component.down):
            for x in range(component.across):
                if unlikely(not read_dc(bits, component, pixels + x) or not skip_ac(bits, component)):
                    return False
            pixels += component.stride
    return True


cdef bint read_scan(Decoder *decoder, int count, int rows, int columns, int restart_interval) noexcept nogil:
    cdef Window *window = &decoder.window
    cdef Py_ssize_t position = 0  # in bits, within the window
    cdef Bits bits = bits_from(window, 0)
    cdef int row, column, number, restarts = 0, since_restart = 0
    for row in range(rows):
        for column in range(columns):
            if unlikely(restart_interval and since_restart == restart_interval):
                if (position + 7) >> 3 != window.filled or not pass_restart_marker(window, restarts):
                    return False
                position, since_restart, restarts = 8 * window.filled, 0, (restarts + 1) & 7
                for number in range(count):
                    decoder.components[number].dc_value = 0
            if unlikely(not window.at_marker and window.filled - (position >> 3) < MAX_MCU_BYTES):
                top_up(window, position >> 3)
                bits = bits_from(window, position & 7)
            if not read_mcu(&bits, decoder.components, count, row, column):
                return False
            position = position_of(&bits, window)
            if unlikely(position > 8 * window.filled):
                return False  # cut off
            since_restart += restart_interval > 0
    return True


def find_end_marker(const uint8_t[::1] data, Py_ssize_t start):
    cdef const uint8_t *escape
    cdef Py_ssize_t found = -1, position = max(start, 0)
    with nogil:
        while found < 0 and position < data.shape[0] - 1:
            escape = <const uint8_t *>memchr(&data[position], 0xFF, data.shape[0] - 1 - position)
            if not escape:
                break
            position = escape - &data[0] + 1
            if data[position] == 0xD9:
                found = position - 1
    return None if found < 0 else found


def decode_scan(const uint8_t[::1] scan, components, planes, int rows, int columns, int restart_interval):
    cdef uint8_t[:, ::1] plane
    cdef Component *component
    cdef int number, count = len(components)
    cdef bint is_whole
    if not 1 <= count <= MAX_COMPONENTS or len(planes) != count or not 1 <= min(rows, columns) <= 8192:
        raise ValueError("one to three components are needed, each with a plane, and at least one MCU")
    if not scan.shape[0] or sum(each.across * each.down for each in components) > MAX_MCU_BLOCKS:
        return False
    cdef Decoder *decoder = <Decoder *>calloc(1, sizeof(Decoder))
    if not decoder:
        raise MemoryError
    try:
        for number, each in enumerate(components):
            plane, component = planes[number], &decoder.components[number]
            if min(each.across, each.down) < 1 or planes[number].shape != (rows * each.down, columns * each.across):
                raise ValueError("a plane must have one pixel for each of its component's blocks")
            component.plane, component.stride = &plane[0, 0], plane.shape[1]
            component.across, component.down, component.step = each.across, each.down, each.dc_step
            if not (0 < component.step and build_code(&component.dc, each.dc_table)):
                return False
            if not build_code(&component.ac, each.ac_table):
                return False
            # The two colour components share one table, which leaves more of the CPU's cache for the rest.
            if number and each.ac_table == components[number - 1].ac_table:
                component.skips = decoder.components[number - 1].skips
            else:
                build_skips(&decoder.skips[number], &component.ac)
                component.skips = &decoder.skips[number]
        decoder.window.source = &scan[0]
        decoder.window.source_end = &scan[0] + scan.shape[0]
        with nogil:
            is_whole = read_scan(decoder, count, rows, columns, restart_interval)
        return is_whole
    finally:
        free(decoder)
