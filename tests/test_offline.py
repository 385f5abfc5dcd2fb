import subprocess
import sys

import pytest

# Only the event is raised. No socket is opened, even if the guard were gone.
ANNOUNCE = "import sys; sys.audit('socket.connect', None, ('192.0.2.1', 80))"


def test_no_test_reaches_beyond_loopback():
    sys.audit("socket.connect", None, ("127.0.0.1", 80))
    with pytest.raises(PermissionError):
        exec(ANNOUNCE)
    child = subprocess.run([sys.executable, "-c", ANNOUNCE], capture_output=True, text=True)
    assert "tried to reach 192.0.2.1" in child.stderr
