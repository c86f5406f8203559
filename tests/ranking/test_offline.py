import json
import shutil
import subprocess
import sys

import pytest

from tests.ranking import offline_site

UNSHARE = ["unshare", "--net", "--mount"]


def test_with_its_model_in_place_the_site_looks_up_no_outside_name(model, settings, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("This user may not create network and mount namespaces.")
    command = [*UNSHARE, sys.executable, "-m", offline_site.__name__, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=settings.BASE_DIR)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"names": [offline_site.CONTROL], "files": []}
