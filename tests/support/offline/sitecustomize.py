"""Refuses any connection beyond loopback, in the tests and in each Python that they start."""

import ipaddress
import os
import sys

SWITCH = "TESTS_ARE_OFFLINE"


def _is_loopback(host):
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in (None, "", "localhost")
    return address.is_loopback or address.is_unspecified


def _refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    if os.environ.get(SWITCH) and not _is_loopback(host):
        raise PermissionError(f"A test tried to reach {host}.")


sys.addaudithook(_refuse_other_hosts)
