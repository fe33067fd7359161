"""make install, uninstall and deb, the man page and completion."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from harness import BINARY, ROOT, plain_build_only

pytestmark = plain_build_only

# With --old-file=all, make takes everything as built, since other tests are running it.
ENVIRONMENT = {**os.environ, "MAKEFLAGS": "", "BUILD": os.path.relpath(BINARY.parent, ROOT)}


def output_of(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def make(*words):
    output_of("make", "-s", "--old-file=all", *words, cwd=ROOT, env=ENVIRONMENT)


def check_module(python, **environment):
    """Returns where the module was found."""
    script = ("import podsim; assert podsim.systems('v5p-128')['chips'] == 64;"
              "print(podsim.__file__)")
    return output_of(python, "-c", script, cwd="/", env={**os.environ, **environment})


def test_the_installed_program_stands_alone_and_uninstalls(tmp_path):
    where = [f"DESTDIR={tmp_path}/stage", "PREFIX=/opt/my tools"]
    prefix = tmp_path / "stage/opt/my tools"
    make("install", *where)
    output = output_of(prefix / "bin/podsim", "collective", "all-reduce", "--system", "v5p-128",
                       "--size", "1MiB", "--json", cwd=tmp_path)
    assert json.loads(output)["chips"] == 64
    assert (prefix / "share/man/man1/podsim.1").read_text().startswith(".TH PODSIM 1")
    assert (prefix / "share/doc/podsim/examples/sweep.yaml").exists()
    (modules,) = prefix.glob("lib/python3*/*-packages")
    assert check_module(sys.executable, PYTHONPATH=str(modules)).startswith(str(prefix))
    make("uninstall", *where)
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == []


def test_the_manuals_c_program_builds_against_the_installed_library(tmp_path):
    prefix = tmp_path / "my tools"
    make("install", f"PREFIX={prefix}", "LDCONFIG=true")
    (source,) = re.findall(r"^```c\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.M | re.S)
    (tmp_path / "step.c").write_text(source)
    flags = output_of("pkg-config", "--cflags", "--libs", "podsim",
                      env={**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"})
    output_of("cc", "-std=c99", "-Wall", "-Werror", "step.c", *shlex.split(flags), cwd=tmp_path)
    reply = output_of("./a.out", cwd=tmp_path, env={"LD_LIBRARY_PATH": f"{prefix}/lib"})
    assert json.loads(reply)["result"]["chips"] == 64


def test_a_prefix_under_home_with_a_python_of_its_own(tmp_path):
    output_of(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    make("install", f"HOME={tmp_path}", "PREFIX=~/env/", "LDCONFIG=true")
    assert check_module(tmp_path / "env/bin/python3").startswith(str(tmp_path))
    assert (tmp_path / "env/lib/pkgconfig/podsim.pc").read_text().startswith(f"prefix={tmp_path}/env\n")


def test_pip_installs_into_a_bare_environment_with_no_index(tmp_path):
    """tests/fresh-debian does so from a git URL, which builds everything again."""
    output_of(sys.executable, "-m", "venv", "--without-pip", tmp_path)
    python = tmp_path / "bin/python"
    output_of(sys.executable, "-m", "pip", "--python", python, "install", "--no-index",
              "--no-cache-dir", ROOT, env={**ENVIRONMENT, "MAKE": "make --old-file=all"})
    assert check_module(python).startswith(str(tmp_path))
    assert output_of(tmp_path / "bin/podsim", "--version").startswith("podsim ")


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_the_package_holds_the_program_and_names_its_libraries(tmp_path):
    make("deb", f"DEB_FOLDER={tmp_path}")
    (package,) = tmp_path.glob("podsim_*.deb")
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    usr = tmp_path / "root/usr"
    assert (usr / "bin/podsim").exists() and (usr / "include/podsim.h").exists()
    assert "prefix=/usr\n" in (usr / "lib/pkgconfig/podsim.pc").read_text()
    modules = str(usr / "lib/python3/dist-packages")
    assert check_module(sys.executable, PYTHONPATH=modules).startswith(modules)
    assert "libsqlite3" in output_of("dpkg-deb", "--field", package, "Depends")


def test_the_man_page_has_every_command(podsim):
    page = podsim.run("--man-page").stdout
    for command in podsim.commands():
        assert f".SS podsim {command} " in page
    assert r"\-\-jitter" in page


@pytest.mark.parametrize("line, expected", [
    ("swe", "sweep"),
    ("collective all-r", "all-reduce"),
    ("collective all-reduce --ji", "--jitter"),
    ("collective all-reduce --system tpu-v5", "tpu-v5e tpu-v5p"),
    ("train --model llama2", "llama2-70b llama2-7b"),
    ("compare tr", "train"),
    ("compare train --mod", "--model"),
    ("compare collective all-r", "all-reduce"),
    ("train --model = mix", "mixtral-8x7b"),
    ("collective --algorithm ri", "ring"),
    ("plan --systems tpu-v5p,h2", "tpu-v5p,h20 tpu-v5p,h200"),
    ("run x.yaml --jit", "--jitter"),
    ("train --stack m", "maxtext megatron"),
    ("collective all-reduce --fold ''", "auto off"),
])
def test_bash_completes(podsim, line, expected):
    script = podsim.run("--bash-completion").stdout + f"""
        COMP_WORDS=(podsim {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _podsim; echo "${{COMPREPLY[@]}}" """
    assert output_of("bash", input=script).strip() == expected
