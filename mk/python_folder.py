"""Usage: python_folder.py PREFIX. Prints where, within PREFIX, this Python looks for modules."""

import os
import site
import sys

prefix = os.path.abspath(sys.argv[1])
searched = [os.path.relpath(folder, prefix) for folder in site.getsitepackages()]
usual = "lib/python{}.{}/site-packages".format(*sys.version_info)
print(next((folder for folder in searched if folder.startswith("lib")), usual))
