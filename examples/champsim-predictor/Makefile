# Builds predictor.so from a folder that holds a ChampSim branch predictor.
#
#   make FOLDER=path/to/mine                     its class is `mine`, declared in mine.h
#   make FOLDER=path/to/mine CHAMPSIM=checkout   with ChampSim's own headers in place of include/
#
# A folder without mine.h holds a predictor of the older style, with hooks in O3_CPU.

FOLDER = two_level
CLASS = $(notdir $(abspath $(FOLDER)))
HEADER = $(wildcard $(FOLDER)/$(CLASS).h)
CXXFLAGS = -O2 -Wall

ifdef CHAMPSIM
headers = -I$(CHAMPSIM)/inc $(addprefix -isystem ,$(wildcard $(CHAMPSIM)/vcpkg_installed/*/include))
else
headers = -Iinclude
endif

.PHONY: predictor.so # it depends on the variables too
predictor.so:
	$(CXX) -std=c++20 -shared -fPIC $(CXXFLAGS) $$(pkg-config --cflags corewire) $(headers) \
		$(if $(HEADER),-DPREDICTOR=$(CLASS) '-DPREDICTOR_HEADER="$(HEADER)"') \
		adapter.cpp $(wildcard $(FOLDER)/*.cc $(FOLDER)/*.cpp) -o $@ $(LDLIBS)
