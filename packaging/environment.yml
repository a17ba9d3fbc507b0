# All that it takes to build hangdog without root, for clusters with glibc 2.28 or later.
name: hangdog-build
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_linux-64=13
  - gxx_linux-64=13
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - pkg-config
  - patchelf
  - elfutils
  - zeromq
  - cppzmq
  - cli11
  - nlohmann_json
  - fmt
  - tomlplusplus
  - re2
  - xxhash
  - zlib
  - zstd
  - xz
  - bzip2
