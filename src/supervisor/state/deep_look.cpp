#include "supervisor/state/deep_look.hpp"

#include <utility>

#include "report/wording.hpp"

namespace hangdog::supervisor {
namespace {

std::vector<std::string> mounts_waited_on(const model::Evidence& evidence) {
  std::set<std::string> mounts;
  for (const model::Node& node : evidence.nodes) {
    for (const model::Process& process : node.processes) {
      for (const model::Thread& thread : process.threads) {
        if (const auto& mount = thread.wait->mount) mounts.insert(mount->point);
      }
    }
  }
  return {mounts.begin(), mounts.end()};
}

}  // namespace

Judged judged(model::Evidence evidence) {
  judge::Judgement judgement = judge::decide(evidence);
  report::put_into_words(judgement.verdict);
  return {std::move(evidence), std::move(judgement)};
}

DeepLook::DeepLook(Observer& observer, Scope scope, model::Evidence light_look, Actions& actions)
    : scope_(std::move(scope)) {
  observer.begin_deep_look(scope_, {}, std::move(light_look), actions);
}

std::optional<Judged> DeepLook::finish(Observer& observer, Actions& actions) {
  auto evidence = observer.finish_look(actions);
  if (!evidence) return std::nullopt;
  Judged result = judged(std::move(*evidence));
  if (std::exchange(is_the_second_, true)) return result;
  const model::Verdict& verdict = result.judgement.verdict;
  const bool may_be_one_nodes = verdict.cause == model::Cause::file_system && result.evidence.nodes.size() > 1;
  std::vector<std::string> mounts = may_be_one_nodes ? mounts_waited_on(result.evidence) : std::vector<std::string>();
  if (mounts.empty() && (result.judgement.permits.empty() || verdict.proven || observer.rules.brief_watch))
    return result;
  observer.begin_deep_look(scope_, std::move(mounts), std::move(result.evidence), actions);
  return std::nullopt;
}

}  // namespace hangdog::supervisor
