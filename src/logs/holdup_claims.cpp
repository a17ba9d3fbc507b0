#include <fmt/core.h>

#include <algorithm>

#include "logs/claims.hpp"
#include "logs/holdup.hpp"
#include "model/text.hpp"

namespace hangdog::logs {
namespace {

constexpr size_t most_groups_shown = 3;
constexpr size_t most_sides_shown = 4;

// " of process group 3 (mesh_tp)"
std::string of_group(const ProcessGroup& group, bool one_of_several) {
  if (group.name.empty()) return "";
  if (group.name == default_group) return one_of_several ? " of the default process group" : "";
  return fmt::format(" of process group {}{}", group.name, group.purpose.empty() ? "" : " (" + group.purpose + ")");
}

// "collective 9 (BROADCAST, 64 elements)"
std::string spoken_operation(const Operation& operation) {
  if (operation.between_two) return operation.name;
  const std::string what = operation.size.empty() ? operation.name : operation.name + ", " + operation.size;
  if (!operation.number) return what.empty() ? "a collective operation" : what;
  return fmt::format("collective {}{}", *operation.number, what.empty() ? "" : " (" + what + ")");
}

std::string spoken_standing(const Holdup& holdup, const Standing& one) {
  const Operation* odd = holdup.sign == Holdup::Sign::differs ? operation_at(one, holdup.number) : nullptr;
  if (odd != nullptr && !odd->name.empty()) return "called " + spoken_operation(*odd);
  if (one.waits_in) return "waited in " + spoken_operation(*one.waits_in);
  if (!one.enqueued) return "left no count";
  return *one.enqueued == 0 ? "had enqueued no collective"
                            : fmt::format("had last enqueued collective {}", *one.enqueued);
}

void add_sides(model::Verdict& verdict, const Holdup& holdup, bool one_of_several) {
  struct Side {
    std::string text;
    model::RankSet ranks;
    const Standing* example;
  };
  std::map<std::string, Side> by_text;
  for (const auto& [rank, one] : holdup.group->ranks) {
    const std::string text = spoken_standing(holdup, one);
    by_text.try_emplace(text, Side{text, {}, &one}).first->second.ranks.add(rank);
  }
  std::vector<Side> sides;
  sides.reserve(by_text.size());
  for (auto& [text, side] : by_text) sides.push_back(std::move(side));
  std::ranges::sort(sides, {}, [&](const Side& side) {
    return std::pair(!holdup.ranks.contains(side.ranks.front()), side.ranks.front());
  });
  if (sides.size() > most_sides_shown) sides.erase(sides.begin() + most_sides_shown, sides.end());
  for (const Side& side : sides) {
    const model::Quote& quote = side.example->quote;
    // A dump is one long line, with nothing to quote.
    verdict.facts.push_back(fmt::format("{} {}{}{}.", model::capitalised(side.ranks.named()), side.text,
                                        of_group(*holdup.group, one_of_several),
                                        quote.text.empty() ? " (" + quote.file + ")" : cite(verdict, quote)));
  }
}

std::string spoken_holdup(const Holdup& holdup, bool one_of_several) {
  const std::string group = of_group(*holdup.group, one_of_several);
  const std::string who =
      !holdup.ranks.empty() ? holdup.ranks.named() : fmt::format("the group's own {}", holdup.ranks_in_group.named());
  const std::string operation = spoken_operation({holdup.number}) + group;
  const std::string waited = holdup.waiting.empty() ? ""
                                                    : fmt::format("{} waited in a collective operation{}.",
                                                                  model::capitalised(holdup.waiting.named()), group);
  const std::string after = waited.empty() ? "" : " " + waited;
  const char* verb = holdup.ranks.size() == 1 ? "is" : "are";
  switch (holdup.sign) {
    case Holdup::Sign::differs:
      return holdup.even_split
                 ? fmt::format("{} disagree on the kind or size of {}.", model::capitalised(who), operation)
                 : fmt::format("{} differed from the others in the kind or size of {}.", model::capitalised(who),
                               operation);
    case Holdup::Sign::behind:
      return fmt::format("{} {} behind, and had not enqueued {}{}.", model::capitalised(who), verb, operation,
                         holdup.waiting.empty()
                             ? ""
                             : fmt::format(", which held up {}", holdup.waiting.without(holdup.ranks).named()));
    case Holdup::Sign::missed:
      return fmt::format("PyTorch says that {} did not arrive.{}", who, after);
    case Holdup::Sign::silent:
      return fmt::format("{} never reported{}", model::capitalised(who),
                         waited.empty() ? "." : ", and may never have arrived." + after);
    case Holdup::Sign::out_of_step:
      return fmt::format("The ranks{} waited in different collective operations, with {} out of step.", group, who);
    case Holdup::Sign::none:
      break;
  }
  return waited + " Nothing shows which rank held that up.";
}

bool is_absence(const Holdup& holdup) {
  return holdup.sign == Holdup::Sign::behind || holdup.sign == Holdup::Sign::missed ||
         holdup.sign == Holdup::Sign::silent;
}

// A rank that is missing from one group because it waits in another is held up like the rest.
std::vector<Holdup> take_out_the_held(std::vector<Holdup>& holdups) {
  std::vector<Holdup> held;
  for (Holdup& holdup : holdups) {
    if (!is_absence(holdup) || holdup.ranks.empty()) continue;
    model::RankSet free = holdup.ranks;
    for (const Holdup& other : holdups) {
      if (&other != &holdup) free = free.without(other.waiting);
    }
    if (free == holdup.ranks) continue;
    held.push_back(holdup);
    held.back().ranks = holdup.ranks.without(free);
    holdup.ranks = free;
    if (free.empty()) holdup.sign = Holdup::Sign::none;
  }
  std::ranges::stable_sort(holdups, {}, [](const Holdup& one) {
    return std::tuple(one.sign == Holdup::Sign::none, one.ranks.empty(), one.sign);
  });
  return held;
}

void add_lead(model::Verdict& verdict, const std::vector<Holdup>& holdups, const std::vector<Holdup>& held,
              bool several) {
  using enum Holdup::Sign;
  const Holdup& lead = holdups.front();
  verdict.summary = spoken_holdup(lead, several);
  verdict.cause =
      lead.sign == differs || lead.sign == out_of_step ? model::Cause::collective_mismatch : model::Cause::unknown;
  for (const Holdup& holdup : holdups) {
    if (holdup.sign == lead.sign) verdict.culprits.ranks.add(holdup.ranks);
  }
  if (const model::RankSet more = verdict.culprits.ranks.without(lead.ranks); !more.empty())
    verdict.summary += fmt::format(" In other process groups, the same holds for {}.", more.named());
  if (lead.sign == none && held.size() > 1) {
    for (const Holdup& holdup : held) verdict.culprits.ranks.add(holdup.ranks);
    verdict.cause = model::Cause::collective_mismatch;
    verdict.summary = fmt::format("{} each waited in one process group while another waited for them.",
                                  model::capitalised(verdict.culprits.ranks.named()));
  }
  if (verdict.cause == model::Cause::collective_mismatch) {
    verdict.advice = {
        "Every rank must call the same collectives in the same order, with the same sizes. Look for a call "
        "under `if rank == 0`, and for shapes or branches that depend on a rank's data."};
  } else if (lead.sign != none) {
    verdict.advice = {
        "Read the last output of the ranks that did not wait with the rest. Look for uneven batches "
        "(`drop_last`, `Join`), a stuck DataLoader, or long work on one rank. A longer time-out helps only with the "
        "last."};
  }
}

void add_doubts(model::Verdict& verdict, const Holdup& lead, const ProcessGroups& groups, const Standings& standings) {
  const ProcessGroup& group = *lead.group;
  const auto doubt = [&](bool applies, std::string text) {
    if (applies) verdict.unseen.push_back(std::move(text));
  };
  const bool by_silence = lead.sign == Holdup::Sign::silent || lead.sign == Holdup::Sign::none;
  int32_t highest = standings.ranks_at_least - 1;
  for (const ProcessGroup& one : groups.all) highest = std::max(highest, one.ranks.rbegin()->first);
  if (!lead.ranks.empty()) highest = std::max(highest, lead.ranks.ranges.back().second);
  if (group.name.empty() || group.name == default_group) {
    doubt(!standings.members.contains(default_group),
          fmt::format("Whether there were ranks above {}: the input does not give the job's size, and a rank that "
                      "never arrived prints nothing.",
                      highest));
  } else {
    doubt(!standings.members.contains(group.name),
          fmt::format("Who else belongs to process group {}: the input does not list its members.", group.name));
  }
  doubt(!lead.ranks_in_group.empty(), "Which rank of the job that is: a process group numbers its members from 0.");
  doubt(group.mixed || (group.name.empty() && !group.numbered_as_job),
        "Which ranks shared a process group. The messages come from subgroups that they do not tell apart, so they "
        "were not compared.");
  doubt(group.name.empty() && group.numbered_as_job && !group.mixed,
        groups.ranks_assumed || lead.sign == Holdup::Sign::missed
            ? "Which process group the messages are about. They number ranks within it, and were read as of the "
              "default group."
            : "Which process group the messages are about. They were read as of the default group.");
  doubt(lead.even_split, "Which side is wrong: neither has most of the ranks.");
  doubt(lead.sign == Holdup::Sign::silent,
        "Whether a silent rank was ended before it could report, or wrote to a file that is not among these.");
  doubt(by_silence && !lead.too_many_silent.empty(),
        fmt::format("Which of {} held up the rest. So many never reported that most were probably ended first, or "
                    "wrote elsewhere.",
                    lead.too_many_silent.named()));
  doubt(by_silence && standings.some_left_out,
        "Which ranks never reported: some messages were left out, as Ray does unless RAY_DEDUP_LOGS=0, or there were "
        "too many.");
  doubt(by_silence && groups.some_nameless,
        "Which ranks never reported: some messages do not say which rank wrote them.");
}

}  // namespace

void add_holdups(model::Verdict& verdict, const Standings& standings) {
  const ProcessGroups groups = sort_into_groups(standings);
  std::vector<Holdup> holdups = find_holdups(groups, standings);
  if (!standings.unreadable.empty())
    verdict.unseen.push_back(fmt::format("Where {} stood: no dump could be read.", standings.unreadable.named()));
  if (holdups.empty()) {
    if (!standings.dumped.empty()) {
      verdict.facts.push_back(fmt::format("There are dumps of {}.", standings.dumped.named()));
      if (!standings.members.contains(default_group))
        verdict.unseen.emplace_back("Whether every rank left a dump: these do not give the job's size.");
    } else if (groups.some_nameless) {
      verdict.unseen.emplace_back("Which ranks waited, and for whom: the messages do not give their ranks in the job.");
    }
    return;
  }
  const bool several = groups.all.size() > 1;
  const std::vector<Holdup> held = take_out_the_held(holdups);
  add_lead(verdict, holdups, held, several);
  for (size_t at = 0; at < std::min(holdups.size(), most_groups_shown); ++at) add_sides(verdict, holdups[at], several);
  for (size_t at = 0; at < std::min(held.size(), most_groups_shown); ++at) {
    verdict.facts.push_back(fmt::format("{} waited in another process group, and so did not join {}{}.",
                                        model::capitalised(held[at].ranks.named()), spoken_operation({held[at].number}),
                                        of_group(*held[at].group, true)));
  }
  add_doubts(verdict, holdups.front(), groups, standings);
}

}  // namespace hangdog::logs
