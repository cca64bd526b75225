#include "dialects/aten/rules/Alignment.h"
#include "passes/formulas/LossReduction.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Repeat.h"

#include "dialects/aten/ops/Alignment.formulas.inc"

namespace atenc::aten {

using std::int64_t;

namespace {

/// The states that an alignment passes through: a target's labels, with a blank around each.
/// Tensors are by sequence, time step and state.
class Lattice {
public:
  /// The lengths are vectors, and `logProbs` is by time step, sequence and class.
  Lattice(Expr logProbs, Expr targets, Expr inputLengths, Expr targetLengths, const SymInt &longest,
          int64_t blank)
      : shape_{logProbs.size(1), logProbs.size(0), 2 * longest + 1},
        sequence_(iota(shape_[0], 0, 3)), time_(iota(shape_[1], 1, 3)),
        state_(iota(shape_[2], 2, 3)) {
    auto checked = [&](Expr lengths, const SymInt &most, const char *error) {
      lengths = reshapeTo(conformTo(lengths, {lengths.shape(), DType::I64, inferred().device}),
                          sequence_.shape());
      return primCheck(lengths, (lengths >= 0) & (lengths <= most), error);
    };
    steps_ = checked(inputLengths, shape_[1],
                     "expects each of 'input_lengths' to be from 0 to the number of time steps");
    Expr labels =
        checked(targetLengths, longest,
                "expects each of 'target_lengths' to be from 0 to the length of a target");
    lastState_ = 2 * labels;

    Expr label = div(state_, 2, "floor"), isLabel = eq(state_ & 1, 1) & (label < labels);
    std::vector<Expr> place{sequence_, label};
    if (targets.rank() == 1)
      place = {cumsum(labels, 0) - labels + label};
    classes_ = primGather(targets, place, isLabel, castTo(blank, targets.dtype()),
                          "expects as many targets as 'target_lengths' add up to");
    emissions_ = widen(primGather(logProbs, {time_, sequence_, classes_}, {}, {},
                                  "target {value} is out of range for {bound} classes"));
  }

  /// The losses, and the log probability of each state after each step, over all ways to it.
  std::array<Expr, 2> forward() const {
    Carried last = walk(emissions_, classes_);
    Expr either = logaddexp(stateOf(last[0], lastState_), stateOf(last[0], lastState_ - 1));
    return {-reshapeTo(either, {shape_[0]}), last[1]};
  }

  /// As eager defines it, which takes `logProbs` to come from a `log_softmax`.
  Expr gradient(Expr logProbs, Expr losses, Expr forwardVariables) const {
    auto mirrored = [&](Expr values) {
      return primGather(values, {sequence_, steps_ - 1 - time_, lastState_ - state_}, {},
                        impossible());
    };
    Expr backward =
        mirrored(walk(mirrored(emissions_), stateOf(classes_, lastState_ - state_, 0))[1]);
    Expr isUsed = (time_ < steps_) & (state_ <= lastState_);
    Expr posterior = exp(widen(forwardVariables) + backward +
                         reshapeTo(widen(losses), sequence_.shape()) - emissions_);
    Expr all =
        primScatter(exp(widen(logProbs)), {time_, sequence_, classes_}, -posterior, isUsed, "add");
    return where(transpose(time_ < steps_, 0, 1), all, 0);
  }

private:
  Expr impossible() const { return castTo(-infinity, emissions_.dtype()); }

  /// For `values` of one time step.
  Expr stateOf(Expr values, Expr state, double outside = -infinity) const {
    return primGather(values, {sequence_, castTo(0, DType::I64), state}, {},
                      castTo(outside, values.dtype()));
  }

  /// The forward variables of each sequence's last step, and those of all steps.
  Carried walk(Expr emissions, Expr classes) const {
    // An alignment may skip the blank between two labels that differ.
    Expr maySkip = ne(classes, stateOf(classes, state_ - 2, 0));
    Expr start = broadcastTo(where(eq(state_, 0), 0, impossible()), withSize(shape_, 1, 1));
    return repeatFor(shape_[1], {start, broadcastTo(impossible(), shape_)},
                     [&](const Carried &at, const SymInt &turn) -> Carried {
                       Expr skipping = where(maySkip, stateOf(at[0], state_ - 2), impossible());
                       Expr next =
                           logaddexp(logaddexp(at[0], stateOf(at[0], state_ - 1)), skipping) +
                           narrow(emissions, 1, turn, 1);
                       next = where(steps_ > turn, next, at[0]);
                       return {next, sliceScatter(at[1], next, 1, turn, turn + 1)};
                     });
  }

  Shape shape_;
  Expr sequence_, time_, state_;
  Expr steps_, lastState_, classes_, emissions_;
};

} // namespace

static Expr asVector(const Shape &lengths) {
  std::vector<Expr> elements;
  for (const SymInt &length : lengths)
    elements.push_back(castTo(length, DType::I64));
  return elements.empty() ? iota(0) : stack(elements);
}

static Expr lossOf(Expr logProbs, Expr targets, Expr inputLengths, Expr targetLengths,
                   const SymInt &longest, int64_t blank, int64_t reduction, bool zeroInfinity) {
  if (logProbs.rank() == 2)
    logProbs = unsqueeze(logProbs, 1);
  Expr losses =
      Lattice(logProbs, targets, inputLengths, targetLengths, longest, blank).forward()[0];
  if (zeroInfinity)
    losses = where(isPosInf(losses), 0, losses);
  if (reduction == MeanReduction)
    losses = losses / maximum(conformTo(flatten(targetLengths), losses.meta()), 1);
  return reduceLosses(losses, reduction);
}

static Expr decomposeCtcLossOfLists(Expr logProbs, Expr targets, const Shape &inputLengths,
                                    const Shape &targetLengths, int64_t blank, int64_t reduction,
                                    bool zeroInfinity) {
  return lossOf(logProbs, targets, asVector(inputLengths), asVector(targetLengths),
                longestTarget(targets, &targetLengths), blank, reduction, zeroInfinity);
}

static Expr decomposeCtcLossOfTensors(Expr logProbs, Expr targets, Expr inputLengths,
                                      Expr targetLengths, int64_t blank, int64_t reduction,
                                      bool zeroInfinity) {
  return lossOf(logProbs, targets, inputLengths, targetLengths, longestTarget(targets, nullptr),
                blank, reduction, zeroInfinity);
}

static std::array<Expr, 2> decomposeCtcForwardOfLists(Expr logProbs, Expr targets,
                                                      const Shape &inputLengths,
                                                      const Shape &targetLengths, int64_t blank,
                                                      bool) {
  return Lattice(logProbs, targets, asVector(inputLengths), asVector(targetLengths),
                 longestTarget(targets, &targetLengths), blank)
      .forward();
}

static std::array<Expr, 2> decomposeCtcForwardOfTensors(Expr logProbs, Expr targets,
                                                        Expr inputLengths, Expr targetLengths,
                                                        int64_t blank, bool) {
  return Lattice(logProbs, targets, inputLengths, targetLengths, longestTarget(targets, nullptr),
                 blank)
      .forward();
}

static Expr decomposeCtcBackwardOfTensors(Expr grad, Expr logProbs, Expr targets, Expr inputLengths,
                                          Expr targetLengths, Expr losses, Expr logAlpha,
                                          int64_t blank, bool zeroInfinity) {
  Lattice lattice(logProbs, targets, inputLengths, targetLengths, floorDiv(logAlpha.size(2), 2),
                  blank);
  Expr gradient = lattice.gradient(logProbs, losses, logAlpha) * unsqueeze(widen(grad), -1);
  return zeroInfinity ? where(unsqueeze(isPosInf(losses), -1), 0, gradient) : gradient;
}

static Expr decomposeCtcBackwardOfLists(Expr grad, Expr logProbs, Expr targets,
                                        const Shape &inputLengths, const Shape &targetLengths,
                                        Expr losses, Expr logAlpha, int64_t blank,
                                        bool zeroInfinity) {
  return ctcBackwardOfTensors(grad, logProbs, targets, asVector(inputLengths),
                              asVector(targetLengths), losses, logAlpha, blank, zeroInfinity);
}

} // namespace atenc::aten
