# What it takes to build hangdog without root, for any x86-64 Linux with glibc 2.28 or later: see docs/install.md.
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
  - cli11
  - cppzmq
  - elfutils
  - fmt
  - nlohmann_json
  - re2
  - tomlplusplus
  - xxhash
  - zeromq
  # The pkg-config files of elfutils and ZeroMQ ask for those of these.
  - liblzma-devel
  - zlib
