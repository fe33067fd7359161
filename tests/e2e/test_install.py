"""make install, uninstall and deb, the man page and completion."""

import json
import os
import shutil
import subprocess

import pytest

from harness import BINARY, ROOT, plain_build_only

pytestmark = plain_build_only


def output_of(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def make(*words):
    """The program is taken as built, since other tests are running it."""
    build = os.path.relpath(BINARY.parent, ROOT)
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    output_of("make", "-s", f"BUILD={build}", f"--old-file={build}/podsim", *words, cwd=ROOT,
              env=environment)


def test_the_installed_program_stands_alone_and_uninstalls(tmp_path):
    where = [f"DESTDIR={tmp_path}/stage", "PREFIX=/opt/my tools"]
    prefix = tmp_path / "stage/opt/my tools"
    make("install", *where)
    output = output_of(prefix / "bin/podsim", "collective", "all-reduce", "--system", "v5p-128",
                       "--size", "1MiB", "--json", cwd=tmp_path)
    assert json.loads(output)["chips"] == 64
    assert (prefix / "share/man/man1/podsim.1").read_text().startswith(".TH PODSIM 1")
    assert (prefix / "share/doc/podsim/examples/sweep.yaml").exists()
    make("uninstall", *where)
    assert [path for path in prefix.rglob("*") if path.is_file()] == []


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_the_package_holds_the_program_and_names_its_libraries(tmp_path):
    make("deb", f"DEB_FOLDER={tmp_path}")
    (package,) = tmp_path.glob("podsim_*.deb")
    assert "./usr/bin/podsim\n" in output_of("dpkg-deb", "--contents", package)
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
