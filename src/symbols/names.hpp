// From a symbol to the name that its author would know.
#pragma once

#include <string>
#include <string_view>

namespace hangdog::symbols {

// "_ZN4mesh6refineEi" is "mesh::refine", and so is Fortran's "__mesh_MOD_refine". Parameters, return types and the
// compiler's suffixes (".cold", "._omp_fn.0") are left out.
std::string readable_name(std::string_view symbol);

}  // namespace hangdog::symbols
