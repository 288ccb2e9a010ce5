"""What native/dc.pyx computes, one bit at a time as T.81 describes it. For valid scans only."""

import re

import numpy as np


def _codes(table):
    codes, value, symbols = {}, 0, iter(table[16:])
    for length, count in enumerate(table[:16], 1):
        for _ in range(count):
            codes[f"{value:0{length}b}"] = next(symbols)
            value += 1
        value *= 2
    return codes


def _symbol(bits, codes):
    code = next(bits)
    while code not in codes:
        code += next(bits)
    return codes[code]


def _value(bits, size):
    digits = "".join(next(bits) for _ in range(size))
    return 0 if not size else int(digits, 2) if digits[0] == "1" else int(digits, 2) - 2**size + 1


def block_levels(data, header, shapes):
    planes = [np.zeros(shape, np.uint8) for shape in shapes]
    codes = [(_codes(each.dc_table), _codes(each.ac_table)) for each in header.components]
    intervals = iter(re.split(rb"\xff+[\xd0-\xd9]", data[header.scan_start :]))
    luma = header.components[0]
    for mcu, (row, column) in enumerate(np.ndindex(shapes[0][0] // luma.down, shapes[0][1] // luma.across)):
        if mcu == 0 or (header.restart_interval and mcu % header.restart_interval == 0):
            bits = iter("".join(f"{byte:08b}" for byte in next(intervals).replace(b"\xff\x00", b"\xff")))
            dc = [0] * len(planes)
        for number, each in enumerate(header.components):
            for y, x in np.ndindex(each.down, each.across):
                dc[number] += _value(bits, _symbol(bits, codes[number][0]))
                level = (dc[number] * each.dc_step + 4) // 8 + 128
                planes[number][row * each.down + y, column * each.across + x] = min(max(level, 0), 255)
                index = 1
                while index < 64 and (symbol := _symbol(bits, codes[number][1])):
                    _value(bits, symbol & 15)
                    index += (symbol >> 4) + 1
    return planes
