#!/bin/sh
# Usage: embed.sh [NAME=]PATH...
# Writes the C source of the table behind base/files/embedded.h. The assembler reads the files.
set -eu

entries=$(printf '%s\n' "$@" | LC_ALL=C sort -t= -k1,1)

echo '#include "base/files/embedded.h"'
index=0
for entry in $entries; do
    printf '__asm__(".pushsection .rodata; embedded_%s: .incbin \\"%s\\"; .byte 0; .popsection");\n' \
        "$index" "${entry#*=}"
    printf 'extern const char embedded_%s[] __attribute__((visibility("hidden")));\n' "$index"
    index=$((index + 1))
done

echo 'const struct embedded_file embedded_files[] = {'
index=0
for entry in $entries; do
    bytes=$(wc -c <"${entry#*=}")
    printf '    {"%s", embedded_%s, %s},\n' "${entry%%=*}" "$index" "$bytes"
    index=$((index + 1))
done
echo '    {0},'
echo '};'
