# The compiler's flags. Every object is made again when this file changes.

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 \
    -Wno-format-nonliteral -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla \
    -Wno-missing-field-initializers $(if $(WERROR),-Werror)
# No contraction: a fused multiply-add would make results depend on the compiler and the CPU.
LANGUAGE = -std=c11 -D_POSIX_C_SOURCE=200809L -ffp-contract=off -I. -isystem $(BUILD)/generated
# One set of objects serves the program and the shared library, which exports only podsim.h.
SHAREABLE := -fPIC -fvisibility=hidden
