import os
import shutil

import pytest

needs_swift = pytest.mark.skipif(
    not shutil.which("swiftc") and os.environ.get("CI", "").lower() != "true",
    reason="Swift 6.2 or later is not installed",
)
