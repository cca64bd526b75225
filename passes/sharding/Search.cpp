// A beam search over the ops in order. A state gives the distribution of each live value; paths
// that reach the same state merge, and only the cheapest states survive. An op either accepts one
// operand in its current distribution or runs replicated, so there are few distinct states.

#include "passes/sharding/Search.h"

#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/ops/Primitives.h"
#include "passes/sharding/Costs.h"

#include "mlir/Transforms/RegionUtils.h"

#include <deque>

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::dist {
namespace {

constexpr size_t beamWidth = 32;

/// An index into `distributions_`, the table of distinct distributions.
using Id = unsigned;
constexpr Id replicated = 0;

struct Holding {
  Id distribution = replicated;
  /// The shard has also been all-gathered, so any further redistribution is free.
  bool isGathered = false;

  friend auto operator<=>(const Holding &, const Holding &) = default;
};

/// Keyed by value number. Holds only the live values that differ from their given distribution.
using State = std::map<unsigned, Holding>;

struct Choice {
  SmallVector<Id> inputs;
  Id result = replicated;
  double cost = 0;
};

struct Path {
  double cost = 0;
  /// An index into the previous op's paths.
  size_t parent = 0;
  const Choice *choice = nullptr;
};

class Search {
public:
  Search(func::FuncOp function, const Mesh &mesh) : function_(function), mesh_(mesh) {
    for (BlockArgument argument : function.getArguments())
      addValue(argument, 0);
    for (Operation &op : function.front().without_terminator()) {
      SetVector<Value> captured;
      getUsedValuesDefinedAbove(op.getRegions(), captured);
      Decision &decision = decisions_.emplace_back(Decision{&op, op.getOperands()});
      llvm::append_range(decision.inputs, captured);
      for (Value input : decision.inputs)
        values_[numbers_.at(input)].lastUse = decisions_.size() - 1;
      for (Value result : op.getResults())
        addValue(result, decisions_.size() - 1);
    }
    for (OpOperand &result : function.front().getTerminator()->getOpOperands())
      values_[numbers_.at(result.get())].returnedAs.push_back(result.getOperandNumber());
  }

  std::vector<Decision> run() && {
    std::vector<State> states(1);
    for (size_t step = 0; step < decisions_.size(); ++step)
      states = advance(step, states);
    std::deque<const Choice *> chosen;
    size_t best = 0;
    for (const std::vector<Path> &paths : llvm::reverse(paths_)) {
      chosen.push_front(paths[best].choice);
      best = paths[best].parent;
    }

    State state;
    for (auto [decision, choice] : llvm::zip_equal(decisions_, chosen)) {
      for (Id input : choice->inputs)
        decision.strategy.operands.push_back(distributions_[input]);
      decision.strategy.result = distributions_[choice->result];
      apply(decision, *choice, state);
    }
    Operation *end = function_.front().getTerminator();
    Decision &results = decisions_.emplace_back(Decision{end, end->getOperands()});
    for (auto [position, value] : llvm::enumerate(results.inputs))
      results.strategy.operands.push_back(returned(value, position, holdingOf(value, state)));
    return std::move(decisions_);
  }

private:
  struct ValueFacts {
    Id given;
    /// The last op that uses the value. The return is excluded, or else states that differ only in
    /// a function result could not merge until the end.
    size_t lastUse;
    SmallVector<unsigned, 1> returnedAs;
  };

  /// The current op's rules and choices, computed on demand and shared by all states.
  struct Candidates {
    std::optional<Rules> rules;
    std::map<std::pair<unsigned, Id>, SmallVector<const Choice *>> byOperand;
    const Choice *allReplicated = nullptr;
  };

  void addValue(Value value, size_t step) {
    numbers_[value] = values_.size();
    values_.push_back({idOf(distributionOf(value, mesh_)), step});
  }

  Id idOf(const Distribution &distribution) {
    auto found = llvm::find(distributions_, distribution);
    if (found != distributions_.end())
      return found - distributions_.begin();
    distributions_.push_back(distribution);
    return distributions_.size() - 1;
  }

  Holding holdingOf(Value value, const State &state) const {
    unsigned number = numbers_.at(value);
    auto found = state.find(number);
    return found != state.end() ? found->second : Holding{values_[number].given};
  }

  /// The states after an op, cheapest first.
  std::vector<State> advance(size_t step, const std::vector<State> &states) {
    const Decision &decision = decisions_[step];
    Candidates candidates;
    std::map<State, Path> reached;
    SetVector<Value> dying(decision.inputs.begin(), decision.inputs.end());
    dying.insert_range(decision.op->getResults());
    dying.remove_if([&](Value value) { return values_[numbers_.at(value)].lastUse > step; });
    for (auto [parent, state] : llvm::enumerate(states))
      for (const Choice *choice : choicesFor(decision, state, candidates)) {
        State next = state;
        Path path{(step ? paths_.back()[parent].cost : 0) + apply(decision, *choice, next), parent,
                  choice};
        for (Value value : dying)
          path.cost += retire(value, next);
        auto [known, isNew] = reached.try_emplace(std::move(next), path);
        if (path.cost < known->second.cost)
          known->second = path;
      }

    auto ranked = llvm::to_vector(llvm::make_pointer_range(reached));
    // Every rank must break a tie in the same way.
    std::ranges::sort(ranked, {},
                      [](const auto *entry) { return std::tie(entry->second.cost, entry->first); });
    ranked.truncate(std::min(ranked.size(), beamWidth));
    std::vector<State> kept;
    std::vector<Path> &paths = paths_.emplace_back();
    for (const auto *entry : ranked) {
      kept.push_back(entry->first);
      paths.push_back(entry->second);
    }
    return kept;
  }

  /// Updates `state`, and returns the cost of the op plus that of redistributing its inputs.
  double apply(const Decision &decision, const Choice &choice, State &state) const {
    double cost = choice.cost;
    llvm::SmallDenseSet<std::pair<Value, Id>> moved;
    for (auto [input, wanted] : llvm::zip_equal(decision.inputs, choice.inputs)) {
      Holding held = holdingOf(input, state);
      if (held.distribution == wanted || held.distribution == replicated || held.isGathered ||
          !moved.insert({input, wanted}).second)
        continue;
      const Distribution &from = distributions_[held.distribution], &to = distributions_[wanted];
      cost += costOfMoving(input, from, to, mesh_);
      if (!to.isSharded())
        hold(input, from.isSharded() ? Holding{held.distribution, true} : Holding(), state);
    }
    if (decision.op->getNumResults() == 1 && !decision.op->hasAttr(attr::placement))
      hold(decision.op->getResult(0), {choice.result}, state);
    return cost;
  }

  /// Drops a dead value from `state`, and returns the cost of redistributing it for the return.
  double retire(Value value, State &state) const {
    Holding held = holdingOf(value, state);
    state.erase(numbers_.at(value));
    double cost = 0;
    if (!held.isGathered)
      for (unsigned position : values_[numbers_.at(value)].returnedAs)
        cost += costOfMoving(value, distributions_[held.distribution],
                             returned(value, position, held), mesh_);
    return cost;
  }

  void hold(Value value, Holding holding, State &state) const {
    unsigned number = numbers_.at(value);
    if (holding == Holding{values_[number].given})
      state.erase(number);
    else
      state[number] = holding;
  }

  const Choice *addChoice(const Decision &decision, const Strategy &strategy) {
    Choice &choice = choices_.emplace_back();
    for (const Distribution &operand : strategy.operands)
      choice.inputs.push_back(idOf(operand));
    choice.inputs.resize(decision.inputs.size(), replicated);
    choice.result = idOf(strategy.result);
    choice.cost = costOfRunning(decision.op, strategy, mesh_);
    return &choice;
  }

  SmallVector<const Choice *> choicesFor(const Decision &decision, const State &state,
                                         Candidates &candidates) {
    Operation *op = decision.op;
    if (std::optional<Strategy> strategy = forced(op))
      return {addChoice(decision, *strategy)};

    SmallVector<const Choice *> choices;
    for (auto [position, operand] : llvm::enumerate(op->getOperands())) {
      Id held = holdingOf(operand, state).distribution;
      if (held == replicated)
        continue;
      auto [known, isNew] = candidates.byOperand.try_emplace({position, held});
      if (isNew) {
        const Rules &rules = candidates.rules ? *candidates.rules : candidates.rules.emplace(op);
        for (const Strategy &strategy : rules.taking(position, distributions_[held]))
          known->second.push_back(addChoice(decision, strategy));
      }
      llvm::append_range(choices, known->second);
    }
    if (!candidates.allReplicated)
      candidates.allReplicated = addChoice(decision, {});
    choices.push_back(candidates.allReplicated);
    return choices;
  }

  /// The fixed strategy of a write to an input or a buffer, or of an op that
  /// already has a placement.
  std::optional<Strategy> forced(Operation *op) const {
    bool writes = isa<aten::CopyInPlaceOp>(op);
    if (!writes && !op->hasAttr(attr::placement))
      return std::nullopt;
    Distribution given = distributionOf(writes ? op->getOperand(0) : op->getResult(0), mesh_);
    if (given.isReplicated())
      return Strategy();
    Rules rules(op);
    std::vector<Strategy> strategies = writes ? rules.taking(0, given) : rules.giving(given);
    if (strategies.empty())
      aten::unsupported("this placement for the result of ", aten::originOf(op).op);
    return strategies.front();
  }

  /// The distribution of a function result. Unless a placement is given, a sharded result stays
  /// sharded, in a form that DTensor can express. A mutated input keeps its distribution.
  Distribution returned(Value value, unsigned position, Holding held) const {
    const Shape &shape = Expr(value).shape();
    const Distribution &own = distributions_[held.distribution];
    Attribute given = func::FuncOp(function_).getResultAttr(position, attr::placement);
    if (value.getDefiningOp<aten::CopyInPlaceOp>()) {
      if (given && distributionIn(given, shape, mesh_) != own)
        aten::unsupported("a placement for a result that is also a written input");
      return own;
    }
    if (given)
      return distributionIn(given, shape, mesh_);
    if (own.isPartial() || (held.isGathered && !mesh_.isPlain(own, shape)))
      return {};
    return mesh_.complete({own.placement}, shape);
  }

  func::FuncOp function_;
  Mesh mesh_;
  std::vector<Decision> decisions_;
  DenseMap<Value, unsigned> numbers_;
  std::vector<ValueFacts> values_;
  std::deque<Distribution> distributions_{Distribution()};
  std::deque<Choice> choices_;
  /// For each op that has been searched, how each of its states was reached.
  std::vector<std::vector<Path>> paths_;
};

} // namespace

std::vector<Decision> chooseStrategies(func::FuncOp function, const Mesh &mesh) {
  return Search(function, mesh).run();
}

} // namespace atenc::dist
