"""Recompute the CRCs of a capture, sharing no code with softhca.

Prints how many transport packets have a right ICRC, and how many a wrong one.
A wrong VCRC or LRH length is an error.
"""
import struct
import sys
import zlib

INTERFACE_BLOCK, PACKET_BLOCK = 1, 6
ETHERNET = 1
ERF_HEADER = 16
# Bit by bit is slow.
VCRCS_CHECKED = 200
GRH_VARIANT = "0fffffff000000ff" + "00" * 32
UDP_VARIANT = "000000000000ffff"
BTH_VARIANT = "00000000ff"
# By EtherType: the bits before the BTH that may change on the way.
VARIANT = {
    "8915": GRH_VARIANT,
    "86dd": GRH_VARIANT + UDP_VARIANT,
    "0800": "00ff000000000000ff00ffff" + "00" * 8 + UDP_VARIANT,
}


def packets(data: bytes):
    link_types, at = [], 0
    while at < len(data):
        kind, size, word = struct.unpack_from("=III", data, at)
        if kind == INTERFACE_BLOCK:
            link_types += struct.unpack_from("=H", data, at + 8)
        elif kind == PACKET_BLOCK:
            (length,) = struct.unpack_from("=I", data, at + 20)
            yield link_types[word], data[at + 28 : at + 28 + length]
        at += size


def vcrc(data: bytes) -> bytes:
    crc = 0xFFFF
    for byte in data:
        for bit in range(8):
            feedback = (crc >> 15 ^ byte >> bit) & 1
            crc = (crc << 1 & 0xFFFF) ^ (0x100B if feedback else 0)
    return int(f"{crc ^ 0xFFFF:016b}"[::-1], 2).to_bytes(2, "little")


def has_right_icrc(packet: bytes, variant: str) -> bool:
    mask = bytes.fromhex(variant + BTH_VARIANT)
    covered = bytes(a | b for a, b in zip(packet, mask)) + packet[len(mask) : -4]
    return zlib.crc32(covered).to_bytes(4, "little") == packet[-4:]


def check(number: int, link_type: int, packet: bytes) -> bool:
    if link_type == ETHERNET:
        variant = VARIANT[packet[12:14].hex()]
        return has_right_icrc(bytes(8) + packet[14:], "ff" * 8 + variant)
    packet, trailer = packet[ERF_HEADER:-2], packet[-2:]
    assert number > VCRCS_CHECKED or trailer == vcrc(packet)
    assert int.from_bytes(packet[4:6], "big") * 4 == len(packet)
    has_grh = packet[1] & 3 == 3
    return has_right_icrc(
        packet, "ff" * 8 + GRH_VARIANT if has_grh else "f0" + "00" * 7
    )


with open(sys.argv[1], "rb") as file:
    results = [check(n, *packet) for n, packet in enumerate(packets(file.read()))]
print(results.count(True), results.count(False))
