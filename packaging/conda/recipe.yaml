# For rattler-build, from this checkout: see docs/install.md.
package:
  name: hangdog
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - cmake -S . -B build-recipe -G Ninja ${CMAKE_ARGS} -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$PREFIX"
    - cmake --build build-recipe -j "$CPU_COUNT"
    - cmake --install build-recipe
    # The recorder goes into the job's programs, and must not lead them to this environment's libraries.
    - patchelf --remove-rpath "$PREFIX/lib/libhangdog.so"
  dynamic_linking:
    binary_relocation:
      - bin/hangdog

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake
    - ninja
    - patchelf
    - pkg-config
  host:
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

tests:
  - script:
      - hangdog --version
      - hangdog run -- true
  - package_contents:
      files:
        - lib/libhangdog.so
        - share/hangdog/task-prolog
        - share/man/man1/hangdog.1
        - share/bash-completion/completions/hangdog

about:
  summary: Notices when a cluster job hangs, says why, and gets the work going again
  license: MIT
  license_file: LICENSE
