"""Finding the hub by mDNS after its address has changed.

Anyone on the network may answer, so an answer is only a place to try: the certificate says whether it is the hub.
"""

from contextlib import closing, suppress

from edge.sync.transport import Address

SERVICE_TYPE = "_edgetag._tcp.local."
ANSWER_MS = 2000
MAX_ADDRESSES = 3


def hub_name(fingerprint: str) -> str:
    """Return the name that a hub announces. It follows from the certificate, so that two households never clash."""
    return f"edgetag-{fingerprint[:16]}"


def find_hub(fingerprint: str) -> list[str]:
    """Ask the local network where this hub's broker is, and return the URLs that are offered."""
    from zeroconf import DNSQuestionType, IPVersion, Zeroconf  # a device that reaches its hub is spared the memory

    # A machine without a network has no socket to ask with.
    with suppress(OSError, RuntimeError), closing(Zeroconf(ip_version=IPVersion.V4Only)) as zeroconf:
        name = f"{hub_name(fingerprint)}.{SERVICE_TYPE}"
        # By multicast, since an answer to this machine alone might go to Avahi, which shares the port.
        found = zeroconf.get_service_info(SERVICE_TYPE, name, ANSWER_MS, DNSQuestionType.QM)
        if found and found.port:
            hosts = found.parsed_addresses(IPVersion.V4Only)[:MAX_ADDRESSES]
            return [str(Address(host, found.port, tls=True)) for host in hosts]
    return []
