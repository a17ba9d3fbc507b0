#include "recover/lammps/commands.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace hangdog::recover::lammps {
namespace {

bool is_in(std::string_view name, std::string_view table) { return std::ranges::count(model::words(table), name) > 0; }

constexpr std::string_view settings =
    "angle_coeff angle_style atom_modify atom_style balance bond_coeff bond_style boundary comm_modify comm_style "
    "compute compute_modify dielectric dihedral_coeff dihedral_style dimension dump dump_modify echo fix fix_modify "
    "improper_coeff improper_style kspace_modify kspace_style lattice log mass min_modify min_style molecule "
    "neigh_modify neighbor newton package pair_coeff pair_modify pair_style processors region restart run_style "
    "special_bonds suffix thermo thermo_modify thermo_style timer timestep uncompute undump unfix units variable";
constexpr std::string_view changes_of_state =
    "change_box create_atoms create_bonds delete_atoms delete_bonds displace_atoms group replicate reset_timestep set "
    "velocity";
constexpr std::string_view single_outputs = "info pair_write print write_coeff write_data write_dump write_restart";

// Each of these has no memory, or keeps it in the restart file.
constexpr std::string_view safe_fixes =
    "addforce aveforce balance deform efield enforce2d gravity indent langevin lineforce momentum nph npt nve "
    "nve/asphere nve/limit nve/noforce nve/sphere nvt nvt/sllod nvt/sphere planeforce press/berendsen print setforce "
    "qeq/reax qeq/reaxff rigid rigid/nve rigid/small "
    "shake spring/self temp/berendsen temp/rescale viscous wall/harmonic wall/lj1043 wall/lj126 wall/lj93 wall/reflect";
constexpr std::string_view averaging_fixes = "ave/atom ave/chunk ave/histo ave/time";
constexpr std::string_view safe_computes =
    "centro/atom chunk/atom cna/atom com coord/atom displace/atom erotate/sphere group/group gyration heat/flux ke "
    "ke/atom msd pair pe pe/atom pressure property/atom rdf reduce stress/atom temp temp/asphere temp/com temp/deform "
    "temp/partial temp/ramp temp/region temp/sphere vacf";

// It starts afresh at each of its outputs, and there is one at each checkpoint.
bool averages_between_checkpoints(const Command& fix, std::optional<int64_t> checkpoint_interval) {
  const auto interval = model::to_number<int64_t>(fix[6]).value_or(0);
  const bool has_a_memory = fix.find("running") || fix.find("window");
  const bool takes_one_sample = fix[5] == "1";
  return !has_a_memory &&
         (takes_one_sample || (checkpoint_interval && interval > 0 && *checkpoint_interval % interval == 0));
}

}  // namespace

Role role_of(const Command& command) {
  const std::string& name = command[0];
  // These go by where the box's edge is now, by who is in a region now, or by the step at which this run began.
  const bool depends_on_the_start =
      command.find("EDGE") || (name == "group" && command[2] == "dynamic") ||
      (name == "variable" && model::contains_any(command[3], {"elapsed", "random(", "normal("})) ||
      (name == "variable" && is_in(command[2], "file atomfile python"));
  if (depends_on_the_start) return Role::unknown;
  if (is_in(name, settings)) return Role::setting;
  if (is_in(name, "create_box read_data read_restart")) return Role::makes_the_box;
  if (is_in(name, changes_of_state)) return Role::changes_state;
  if (is_in(name, single_outputs)) return Role::writes_once;
  return is_in(name, "minimize run") ? Role::runs : Role::unknown;
}

bool survives_a_restart(const Command& command, std::optional<int64_t> checkpoint_interval) {
  const std::string& style = command[3];
  if (command[0] == "compute") return is_in(style, safe_computes) && !command.find("average");
  if (is_in(style, averaging_fixes)) return averages_between_checkpoints(command, checkpoint_interval);
  return is_in(style, safe_fixes);
}

bool is_inexact(const Command& command) {
  if (command[0] == "pair_style") return model::contains_any(command.text(), {"dpd", "brownian", "lubricate", "gran"});
  if (command[0] != "fix") return false;
  // The barostat takes its mass from the temperature at the start of each run.
  const auto temperature = command[3] == "npt" ? command.find("temp", 4) : std::nullopt;
  const bool ramps_under_pressure = temperature && command[*temperature + 1] != command[*temperature + 2];
  return ramps_under_pressure || is_in(command[3], "langevin nvt/sllod qeq/reax qeq/reaxff");
}

}  // namespace hangdog::recover::lammps
