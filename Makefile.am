# build-aux/list-sources writes sources.am from the files in the tree. It also includes every
# fragment called build.am, for what is built apart from the lists here.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/framework/include -I$(srcdir)/components/common/include \
	-iquote $(srcdir) -DCW_LIBDIR='"$(libdir)"' $(DEPS_CFLAGS) $(TRACE_CFLAGS)
AM_CFLAGS = -std=c11 -fPIC -fno-semantic-interposition -fno-tree-slp-vectorize $(PROFILE) \
	$(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes
AM_LDFLAGS = -Wl,--as-needed
LDADD = $(DEPS_LIBS) $(TRACE_LIBS) -ldl -lm

# Shipped files lie in one folder, LIBDIR/corewire. In the build tree it is uninstalled/.
homedir = $(pkglibdir)
moduledir = $(homedir)/modules
shareddir = $(libdir)

bin_PROGRAMS = corewire corewire-mca
shared_PROGRAMS = libcorewire.so.2 libcorewire-components.so.2
module_PROGRAMS =
check_PROGRAMS = unit-tests
nobase_dist_home_DATA = $(shipped_files)
nobase_dist_doc_DATA = $(manual_files)
pkginclude_HEADERS = $(public_headers)
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = corewire.pc
BUILT_SOURCES =
CLEANFILES = builtins.c commands.c
EXTRA_DIST = $(other_files)

include $(srcdir)/sources.am

# Any other name that was exported would replace a function of that name in a plug-in.
library_flags = -shared -Wl,-Bsymbolic-functions -Wl,--version-script=$(srcdir)/build-aux/exports
libcorewire_so_2_SOURCES = $(framework_sources)
libcorewire_so_2_LDFLAGS = $(AM_LDFLAGS) $(library_flags) -Wl,-soname,libcorewire.so.2
libcorewire_components_so_2_SOURCES = $(component_sources)
nodist_libcorewire_components_so_2_SOURCES = builtins.c
libcorewire_components_so_2_LDFLAGS = $(AM_LDFLAGS) $(library_flags) \
	-Wl,-soname,libcorewire-components.so.2 -Wl,-rpath,'$$ORIGIN'
libcorewire_components_so_2_LDADD = libcorewire.so.2 $(LDADD)

# The commands hold their own copy of both libraries, which starts sooner, and export it to plug-ins.
export_api = '-Wl,--export-dynamic-symbol=cw_*'
library_sources = $(framework_sources) $(component_sources)
corewire_SOURCES = $(command_sources) $(cli_sources) $(library_sources)
nodist_corewire_SOURCES = builtins.c commands.c
corewire_LDFLAGS = $(AM_LDFLAGS) $(export_api)
corewire_mca_SOURCES = $(mca_sources) $(cli_sources) $(library_sources)
nodist_corewire_mca_SOURCES = builtins.c
corewire_mca_LDFLAGS = $(AM_LDFLAGS) $(export_api)
unit_tests_SOURCES = $(unit_test_sources) $(library_sources)
nodist_unit_tests_SOURCES = builtins.c
unit_tests_LDFLAGS = $(AM_LDFLAGS) $(export_api)
unit_tests_LDADD = $(CUNIT_LIBS) $(LDADD)

# `make profiled` builds the commands twice, the second time guided by a profile of the first.
# profile.mk keeps the flags for later builds, in which an edited function just goes without.
# What GCC guesses to be uninitialized varies with the profile, so only the first build stops at it.
profiled_objects = $(sort $(corewire_OBJECTS) $(corewire_mca_OBJECTS))
PROFILE = $(if $(filter $@,$(profiled_objects) $(bin_PROGRAMS)),$(PROFILE_FLAGS))
-include profile.mk

profiled:
	@rm -f profile.mk $(profiled_objects) $(profiled_objects:.o=.gcda)
	@$(MAKE) $(AM_MAKEFLAGS) PROFILE_FLAGS=-fprofile-generate shared_PROGRAMS= all
	$(srcdir)/build-aux/train
	@rm -f $(profiled_objects)
	@echo 'PROFILE_FLAGS = -fprofile-use -fprofile-correction -fprofile-partial-training -Wno-missing-profile -Wno-coverage-mismatch -Wno-error=maybe-uninitialized' >profile.mk
	@$(MAKE) $(AM_MAKEFLAGS) all

builtins.c: $(component_sources) build-aux/list-table Makefile
	$(AM_V_GEN)$(srcdir)/build-aux/list-table types $(filter %.c,$^) >$@.new && mv $@.new $@
commands.c: $(command_sources) build-aux/list-table Makefile
	$(AM_V_GEN)$(srcdir)/build-aux/list-table commands $(filter %.c,$^) >$@.new && mv $@.new $@

man1_MANS = corewire.1 corewire-mca.1
CLEANFILES += $(man1_MANS)
corewire.1: summary = simulate processor cores that are assembled from INI files
corewire-mca.1: summary = analyse assembly, with the options and reports of llvm-mca
$(man1_MANS): %.1: % build-aux/make-manual
	$(AM_V_GEN)$(srcdir)/build-aux/make-manual ./$* "$(summary)" "$(docdir)" >$@.new && mv $@.new $@

# bash-completion loads a file by its command's name.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = completions/corewire completions/corewire-mca
CLEANFILES += $(completion_DATA)
$(completion_DATA): build-aux/completion.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f $< $@

all-local:
	@$(MKDIR_P) uninstalled
	@for folder in configs templates; do ln -sfn "$(abs_srcdir)/$$folder" "uninstalled/$$folder"; done
	@ln -sfn ../modules uninstalled/modules

install-data-hook:
	cd "$(DESTDIR)$(libdir)" && for name in libcorewire libcorewire-components; do \
		ln -sf $$name.so.2 $$name.so; done

uninstall-hook:
	cd "$(DESTDIR)$(libdir)" && rm -f libcorewire.so libcorewire-components.so

clean-local:
	rm -rf uninstalled $(profiled_objects:.o=.gcda) profile.mk

check-local: $(check_PROGRAMS)
	./unit-tests
	COREWIRE_BUILD="$(abs_builddir)" PYTHONDONTWRITEBYTECODE=1 \
		pytest-3 -q -rs -p no:cacheprovider "$(abs_srcdir)/tests/end-to-end"

bench: all
	COREWIRE_BUILD="$(abs_builddir)" "$(srcdir)/tests/bench/run" $(BENCH)

.PHONY: bench profiled
