"""The README's commands, for the tests that run them."""

import re

from tests.support import ROOT

_BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
MAKE, JOB, AFTER_THE_DEMO = _BLOCKS  # A further block needs a test too.
DEMO, TEST = MAKE.splitlines()
