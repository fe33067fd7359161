"""Lets pip build podsim with make, and with nothing to download (PEP 517).

The wheel holds the module, libpodsim and the program, and needs this host's shared libraries.
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import shlex
import subprocess
import sysconfig
import zipfile
from pathlib import Path

(VERSION,) = re.findall(r'PODSIM_VERSION "(.*)"', Path("base/version.h").read_text())
NAME = f"podsim-{VERSION}"
# ctypes suits every Python 3.
TAG = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
METADATA = f"""Metadata-Version: 2.1
Name: podsim
Version: {VERSION}
Summary: A simulator of AI supercomputers: TPU pods and GPU clusters
License: MIT
Requires-Python: >=3.9
Provides-Extra: pandas
Requires-Dist: pandas; extra == "pandas"
"""
WHEEL = f"Wheel-Version: 1.0\nGenerator: podsim\nRoot-Is-Purelib: false\nTag: {TAG}\n"


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    make = shlex.split(os.environ.get("MAKE", "make"))
    if subprocess.run([*make, f"--jobs={len(os.sched_getaffinity(0))}", "all"]).returncode:
        raise SystemExit("podsim did not build. `make deps` in its source installs what it needs; "
                         "see docs/install.md")
    build, info = Path(os.environ.get("BUILD", "build")), f"{NAME}.dist-info"
    program = f"{NAME}.data/scripts/podsim"
    files = {f"podsim/{path.name}": path.read_bytes()
             for path in sorted(Path("python/podsim").iterdir()) if path.is_file()}
    files |= {"podsim/libpodsim.so": (build / "libpodsim.so").read_bytes(),
              program: (build / "podsim").read_bytes(),
              f"{info}/LICENSE": Path("LICENSE").read_bytes(),
              f"{info}/METADATA": METADATA.encode(),
              f"{info}/WHEEL": WHEEL.encode()}
    record = "".join(record_line(*file) for file in files.items()) + f"{info}/RECORD,,\n"
    files[f"{info}/RECORD"] = record.encode()
    wheel_name = f"{NAME}-{TAG}.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel_name), "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name == program else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return wheel_name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Of the last commit."""
    subprocess.run(["git", "archive", f"--prefix={NAME}/",
                    f"--add-virtual-file={NAME}/PKG-INFO:{METADATA}",
                    f"--output={sdist_directory}/{NAME}.tar.gz", "HEAD"], check=True)
    return f"{NAME}.tar.gz"
