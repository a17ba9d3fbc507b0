#include "judge/scene.hpp"

#include "judge/fetch.hpp"

namespace hangdog::judge {
namespace {

using model::WaitKind;
using mpi::Stance;

// No more than this is believed of a world's size, which comes from the job.
constexpr int32_t largest_world = 1 << 24;

bool waits_for_mpi(const Actor& actor) {
  return actor.activity == Activity::in_mpi || actor.activity == Activity::polling ||
         actor.activity == Activity::runtime_idle;
}

// How well the actor speaks for its rank, which may also have a wrapper, helpers and side threads.
int claim_to_lead(const Actor& actor) {
  const model::Process& process = *actor.process;
  const int of_process = process.forked                    ? 0
                         : process.mpi                     ? 3
                         : process.uses_mpi                ? 2
                         : actor.waits_in(WaitKind::child) ? 0
                                                           : 1;
  return of_process * 4 + (waits_for_mpi(actor) ? 2 : 0) + (actor.is_main() ? 1 : 0);
}

Stance stance_of(const Actor& lead, const Stage& stage, bool hopeful) {
  if (!waits_for_mpi(lead)) return Stance::free;
  const model::Process& process = *lead.process;
  Stance stance = lead.activity == Activity::in_mpi ? Stance::blocked : Stance::polling;
  if (process.mpi && !process.mpi->any_thread_may_call) return stance;
  if (process.threads_left_out > 0) stance = Stance::polling;
  // The actors of a process lie side by side.
  const Actor* first = &lead;
  while (first != stage.actors().data() && (first - 1)->process == &process) --first;
  for (const Actor* other = first; other != stage.actors().data() + stage.actors().size() && other->process == &process;
       ++other) {
    if (other->activity == Activity::in_mpi || other->activity == Activity::in_pool) continue;
    if (hopeful && other->activity == Activity::waiting) continue;
    const model::Wait& wait = other->wait();
    if (!waits_for_mpi(*other) &&
        (other->activity != Activity::waiting || wait.kind == WaitKind::file || wait.kind == WaitKind::child)) {
      return Stance::free;
    }
    const bool only_its_own_threads_wake_it =
        (wait.kind == WaitKind::mutex || wait.kind == WaitKind::join || wait.kind == WaitKind::condition) &&
        !wait.timed && !wait.between_processes && other->thread->settled;
    if (waits_for_mpi(*other) || !only_its_own_threads_wake_it) stance = Stance::polling;
  }
  return stance;
}

void find_leads(Scene& scene, int32_t size) {
  scene.leads.resize(std::min(size, largest_world));
  for (const Actor* actor : scene.cast) {
    if (actor->rank() < 0 || actor->rank() >= largest_world) continue;
    const Actor*& lead = scene.leads[actor->rank()];
    if (lead == nullptr || claim_to_lead(*actor) > claim_to_lead(*lead)) lead = actor;
  }
}

// If the launcher says that the nodes we see hold the whole world, a rank that is on none of them is gone.
bool holds_the_whole_world(const Scene& scene) {
  std::unordered_map<const model::Node*, int32_t> ranks_on;
  for (const Actor* lead : scene.leads) {
    if (lead != nullptr) ranks_on[lead->node] = lead->process->identity.ranks_on_node;
  }
  size_t ranks = 0;
  for (const auto& entry : ranks_on) ranks += entry.second;
  return ranks == scene.leads.size() && !scene.waiting_in_mpi.empty();
}

void fetch_for_view(const Actors& leads, const Actor* const& lead) {
  if (const Actor* far = upcoming(leads, lead)) {
    const model::Process& process = *far->process;
    fetch(&process.mpi, &process.threads, &process.mpi_as_before);
  }
  if (const Actor* near = upcoming(leads, lead, 8); near != nullptr && near->process->mpi)
    fetch(near->process->mpi->comms.data());
}

void analyse_world(Scene& scene, bool hopeful) {
  std::vector<mpi::RankView> world(scene.leads.size());
  for (size_t rank = 0; rank < world.size(); ++rank) {
    const Actor* const& lead = scene.leads[rank];
    fetch_for_view(scene.leads, lead);
    if (lead == nullptr) continue;
    const model::Process& process = *lead->process;
    const auto& before = process.mpi_at_the_last_look();
    world[rank] = {stance_of(*lead, scene.stage, hopeful), before ? &*before : nullptr,
                   process.mpi ? &*process.mpi : nullptr, lead->mpi_call, lead->node->host};
    if (world[rank].stance != Stance::free) scene.waiting_in_mpi.add(static_cast<model::Rank>(rank));
  }
  for (const model::Node& node : scene.evidence.nodes) {
    for (const model::Departure& departure : node.departed) {
      const auto rank = static_cast<size_t>(departure.identity.rank);
      if (departure.identity.part != scene.part || rank >= world.size()) continue;
      // A wrapper may end before the program that it started, or after it. The program is what counts.
      const Actor* lead = scene.leads[rank];
      if ((lead != nullptr && (!departure.mpi || lead->process->mpi)) ||
          (world[rank].stance == Stance::gone && !departure.mpi))
        continue;
      const model::MpiState* last = departure.mpi ? &*departure.mpi : nullptr;
      world[rank] = {Stance::gone, last, last, "", node.host, departure.exit};
      scene.gone.push_back({&node, &departure});
      scene.leads[rank] = nullptr;
    }
  }
  const bool whole = scene.evidence.rules.brief_watch && holds_the_whole_world(scene);
  for (size_t rank = 0; rank < world.size(); ++rank) {
    if (world[rank].stance != Stance::unseen) continue;
    if (whole) {
      world[rank].stance = Stance::gone;
    } else {
      scene.unseen.add(static_cast<model::Rank>(rank));
    }
  }
  scene.mpi = mpi::analyse(world);
}

}  // namespace

Scene set_scene(const model::Evidence& evidence, const Stage& stage, const model::Part& part, bool hopeful) {
  const auto pace = evidence.paces.find(part);
  Scene scene{evidence, stage, part, pace == evidence.paces.end() ? model::Pace{} : pace->second};
  const Stage::Troupe& troupe = stage.troupes().at(part);
  scene.cast.reserve(troupe.actors.size());
  for (auto [index, last] : troupe.actors.ranges) {
    while (index <= last) scene.cast.push_back(&stage.actors()[index++]);
  }
  if (!part.world.empty()) {
    find_leads(scene, troupe.world_size);
    analyse_world(scene, hopeful);
  }
  Actors start = Scene::select(scene.cast, [&](const Actor& actor) {
    return actor.activity != Activity::launching &&
           (scene.waiting_in_mpi.empty() || scene.mpi.awaited.contains(actor.rank()));
  });
  if (start.empty() && !scene.is_world()) start = scene.cast;
  scene.roots = stage.roots_from(start);
  const auto is_monitor = [](const Actor* actor) { return actor->process->monitor; };
  if (!std::ranges::all_of(scene.roots, is_monitor)) std::erase_if(scene.roots, is_monitor);
  return scene;
}

}  // namespace hangdog::judge
