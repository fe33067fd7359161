#!/bin/sh
# Usage: deb.sh FOLDER
# Makes a Debian package, beside FOLDER, of what is installed in FOLDER/debian/podsim.
set -eu
umask 022

cd "$1"
root=debian/podsim
version=$($root/usr/bin/podsim --version | cut -d' ' -f2)

strip $root/usr/bin/podsim $root/usr/lib/libpodsim.so.*
gzip -9n $root/usr/share/man/man1/podsim.1
cp $root/usr/share/doc/podsim/LICENSE $root/usr/share/doc/podsim/copyright

# The libraries to depend on are read from the program, so no second list is kept.
touch debian/control
mkdir $root/DEBIAN
libraries=$(dpkg-shlibdeps -O $root/usr/bin/podsim)

echo 'activate-noawait ldconfig' >$root/DEBIAN/triggers
printf '#!/bin/sh\nrm -rf /usr/lib/python3/dist-packages/podsim/__pycache__\n' >$root/DEBIAN/prerm
chmod +x $root/DEBIAN/prerm

cat >$root/DEBIAN/control <<CONTROL
Package: podsim
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The podsim authors
Installed-Size: $(du -sk $root | cut -f1)
Depends: ${libraries#shlibs:Depends=}
Recommends: openmpi-bin
Suggests: sqlite3, python3, python3-pandas
Section: science
Priority: optional
Description: simulator of AI supercomputers
 Predicts collectives, training and serving on TPU pods and GPU clusters,
 link by link, with their cost and energy. It comes as a program, a C library
 and a Python module.
CONTROL
chmod -R go+rX $root
dpkg-deb -Zgzip --root-owner-group --build $root ..
