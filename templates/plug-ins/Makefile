# Builds mine.so. It links with nothing: corewire supplies its functions when it loads the plug-in.

CFLAGS ?= -O2 -g -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
# The headers of the corewire that made this folder, or else of the one that pkg-config knows.
COREWIRE_CFLAGS ?= @INCLUDES@ $(shell pkg-config --cflags corewire 2>/dev/null)

mine.so: $(wildcard *.c *.h)
	$(CC) -std=c11 -shared -fPIC $(COREWIRE_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ \
		$(filter %.c,$^) $(LDLIBS)

clean:
	rm -f mine.so

.PHONY: clean
