#include "dialects/aten/rules/Einsum.h"

#include "dialects/aten/rules/Joining.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace atenc::aten {

// A letter's label is its character code. The dimensions that ellipses cover are aligned at their
// ends, with the labels ..., -2, -1.

/// The labels of `term`, in which an ellipsis covers `covered` dimensions.
static Dims labelsOf(StringRef term, int64_t covered) {
  auto [before, after] = term.split("...");
  for (char letter : llvm::concat<const char>(before, after))
    if (!llvm::isAlpha(letter))
      refuse("expects letters and at most one ellipsis, but has the subscripts '", term.str(), "'");
  Dims labels(before.begin(), before.end());
  if (term.contains("..."))
    llvm::append_range(labels, llvm::seq<int64_t>(-covered, 0));
  llvm::append_range(labels, after);
  return labels;
}

/// Without `->`, the result has the ellipsis, then the letters that appear once, sorted.
static Dims implicitResult(const std::vector<Dims> &operands) {
  std::map<int64_t, int> counts;
  for (const Dims &labels : operands)
    for (int64_t label : labels)
      ++counts[label];
  Dims result;
  for (auto [label, count] : counts)
    if (label < 0 || count == 1)
      result.push_back(label);
  return result;
}

Subscripts parseEquation(const std::string &equation, ArrayRef<Expr> operands) {
  std::string compact = equation;
  std::erase(compact, ' ');
  auto [left, right] = StringRef(compact).split("->");
  SmallVector<StringRef> terms;
  left.split(terms, ',');
  require(terms.size() == operands.size(), "expects ", terms.size(), " operands for '", equation,
          "', but has ", operands.size());

  Subscripts subscripts;
  int64_t widest = 0;
  for (auto [term, operand] : llvm::zip_equal(terms, operands)) {
    int64_t covered = std::max<int64_t>(operand.rank() - std::ssize(labelsOf(term, 0)), 0);
    widest = std::max(widest, covered);
    subscripts.operands.push_back(labelsOf(term, covered));
    require(std::ssize(subscripts.operands.back()) == operand.rank(),
            "cannot apply the subscripts '", term.str(), "' to shape ", operand.shape());
  }
  if (!StringRef(compact).contains("->")) {
    subscripts.result = implicitResult(subscripts.operands);
    return subscripts;
  }
  subscripts.result = labelsOf(right, widest);
  for (char letter : right)
    if (letter != '.' && (right.count(letter) > 1 || !left.contains(letter)))
      refuse(
          "expects the result's subscripts to be distinct and to appear in an operand, but has '",
          equation, "'");
  return subscripts;
}

Dims Subscripts::labels() const {
  Dims all = result;
  for (const Dims &operand : operands)
    for (int64_t label : operand)
      if (!llvm::is_contained(all, label))
        all.push_back(label);
  return all;
}

Subscripts pairDimensions(const Expr &lhs, const Expr &rhs, const Dims &lhsDims,
                          const Dims &rhsDims) {
  require(lhsDims.size() == rhsDims.size(), "cannot pair ", lhsDims.size(), " dimensions with ",
          rhsDims.size());
  if (!lhsDims.empty())
    for (const Expr &operand : {lhs, rhs})
      expectRank(operand, 1, Range::infinity);
  Dims all = allDims(lhs.rank() + rhs.rank());
  Subscripts subscripts{{allDims(lhs.rank()), Dims(all.begin() + lhs.rank(), all.end())}, all};
  for (auto [left, right] :
       llvm::zip_equal(wrapDims(lhsDims, lhs.rank()), wrapDims(rhsDims, rhs.rank()))) {
    std::erase(subscripts.result, left);
    std::erase(subscripts.result, std::exchange(subscripts.operands[1][right], left));
  }
  return subscripts;
}

Subscripts pairLastDimensions(const Expr &lhs, const Expr &rhs) {
  if (lhs.rank() == 0 || rhs.rank() == 0)
    return pairDimensions(lhs, rhs, {}, {});
  expectSameDType({lhs, rhs});
  require(eq(lhs.size(-1), rhs.size(-1)), "expects last dimensions of one size, but has shapes ",
          lhs.shape(), " and ", rhs.shape());
  return pairDimensions(lhs, rhs, {-1}, {-1});
}

Subscripts bilinearSubscripts(const Expr &input1, const Expr &input2, const Expr &weight) {
  expectRank(weight, 3);
  require(sameShape(withSize(input1.shape(), -1, weight.size(2)), input2.shape()) *
              eq(input1.size(-1), weight.size(1)),
          "cannot apply ", weight, " of shape ", weight.shape(), " to shapes ", input1.shape(),
          " and ", input2.shape());
  return parseEquation("...i,oij,...j->...o", {input1, weight, input2});
}

Subscripts expandedSubscripts(ArrayRef<Expr> operands, const std::vector<Dims> &lacking,
                              const Dims &summed) {
  int64_t rank = operands.front().rank() + std::ssize(lacking.front());
  auto allBut = [&](const Dims &dims) {
    Dims labels = allDims(rank);
    for (int64_t dim : wrapDims(dims, rank))
      std::erase(labels, dim);
    return labels;
  };
  Subscripts subscripts{{}, allBut(summed)};
  for (auto [operand, dims] : llvm::zip_equal(operands, lacking))
    expectRank(operand, std::ssize(subscripts.operands.emplace_back(allBut(dims))));
  return subscripts;
}

void inferContraction(Inference &result, ArrayRef<Expr> operands, const Subscripts &subscripts) {
  std::map<int64_t, SymInt> sizes;
  std::map<int64_t, int> holders;
  for (auto [operand, labels] : llvm::zip_equal(operands, subscripts.operands)) {
    std::map<int64_t, SymInt> own;
    for (auto [size, label] : llvm::zip_equal(operand.shape(), labels)) {
      require(eq(own.try_emplace(label, size).first->second, size),
              "expects a repeated subscript to have one size, but has shape ", operand.shape());
      SymInt &shared = sizes.try_emplace(label, size).first->second;
      shared = broadcastShapes(Shape{shared}, Shape{size}).front();
    }
    for (const auto &[label, size] : own)
      holders[label] += size != 1;
  }
  result.shape.clear();
  for (int64_t label : subscripts.result)
    result.shape.push_back(sizes.try_emplace(label, 1).first->second);
  result.dtype = resultDType(operands);
  // A label that only one operand has is an ordinary sum, which widens integers.
  for (auto [label, count] : holders)
    if (!llvm::is_contained(subscripts.result, label) && (count == 1 || operands.size() == 1))
      result.dtype = summedDType(result.dtype);
}

std::int64_t firstTriple(const Expr &self) {
  auto found = llvm::find(self.shape(), SymInt(3));
  require(found != self.shape().end(), "expects a dimension of size 3, but has shape ",
          self.shape());
  return found - self.shape().begin();
}

Shape kroneckerShape(const Expr &self, const Expr &other) {
  Shape shape = withLeadingOnes(self.shape(), std::max(self.rank(), other.rank()));
  for (auto [size, block] : llvm::zip(llvm::reverse(shape), llvm::reverse(other.shape())))
    size *= block;
  return shape;
}

void inferChain(Meta &result, const std::vector<Expr> &factors) {
  require(factors.size() >= 2, "expects at least 2 tensors, but has ", factors.size());
  result.dtype = expectSameDType(factors);
  for (auto [position, factor] : llvm::enumerate(factors)) {
    expectRank(factor, position == 0 || position + 1 == factors.size() ? 1 : 2, 2);
    if (position > 0)
      require(eq(factors[position - 1].size(-1), factor.size(0)), "cannot multiply shapes ",
              factors[position - 1].shape(), " and ", factor.shape());
  }
  result.shape.pop_back();
  if (factors.back().rank() == 2)
    result.shape.push_back(factors.back().size(1));
}

} // namespace atenc::aten
