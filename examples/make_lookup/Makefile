# g++ builds main.cpp, which reads the profile when it runs: tuning again needs no rebuild.
NVCC ?= nvcc
NVCCFLAGS ?= -O2
# autotune measures the code that nvcc makes, so both get the same architecture.
ARCH ?= -arch=native
CXXFLAGS ?= -O2 -Wall -Wextra

blend: main.o blend.o
	$(NVCC) $(ARCH) $^ $(shell pkg-config --libs autotune-lookup) -o $@

main.o: main.cpp blend.hpp
	$(CXX) -std=c++17 $(CXXFLAGS) $(shell pkg-config --cflags autotune-lookup) -c $< -o $@

blend.o: blend.cu blend.hpp
	$(NVCC) -std=c++17 $(ARCH) $(NVCCFLAGS) -c $< -o $@

.PHONY: tune
tune:
	autotune --spec blend.tune.json --flag=$(ARCH)
