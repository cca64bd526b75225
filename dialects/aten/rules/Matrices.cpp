#include "dialects/aten/rules/Matrices.h"

namespace atenc::aten {

Matrices::Matrices(const Meta &meta) : batch(meta.shape), dtype(meta.dtype), device(meta.device) {
  require(batch.size() >= 2, "expects matrices, but has shape ", batch);
  require(realDType(dtype) == DType::F32 || realDType(dtype) == DType::F64,
          "expects f32, f64, complex64 or complex128, but has ", dtype);
  rows = batch.end()[-2];
  columns = batch.back();
  batch.resize(batch.size() - 2);
}

Meta Matrices::each(const Shape &sizes, std::optional<DType> other) const {
  Shape shape = batch;
  llvm::append_range(shape, sizes);
  return {shape, other.value_or(dtype), device};
}

std::vector<Meta> singularFactorsOf(const Matrices &a, bool full) {
  return {a.each({a.rows, full ? a.rows : a.diagonal()}), a.spectrum(),
          a.each({full ? a.columns : a.diagonal(), a.columns})};
}

/// The results of a routine, before complex numbers become pairs.
static std::vector<Meta> resultsOf(const std::vector<Meta> &operands, const std::string &routine,
                                   std::int64_t option) {
  auto lastSize = [](const Meta &meta) { return meta.shape.empty() ? 0 : meta.shape.back(); };
  auto expectOperands = [&](const std::vector<Meta> &expected) {
    require(operands.size() == expected.size(), "expects ", expected.size(), " operands for '",
            routine, "'");
    for (auto [given, wanted] : llvm::zip(operands, expected))
      require(both(given.dtype == wanted.dtype, sameShape(given.shape, wanted.shape)), "expects ",
              wanted.dtype, wanted.shape, ", but has ", given.dtype, given.shape);
  };
  const Meta &first = operands.front();
  SymInt sides = lastSize(operands.back());
  if (routine == "permutation") {
    require(!first.shape.empty(), "expects a vector of pivots");
    Meta order{withSize(first.shape, -1, max(sides, first.shape.back())), DType::I32, first.device};
    expectOperands({{first.shape, DType::I32}, order});
    return {order};
  }

  bool mayBeOblong = llvm::is_contained({"lu", "qr", "reflect", "svd"}, routine);
  Matrices a = mayBeOblong ? Matrices(first) : Matrices::square(first);
  if (routine == "triangular")
    expectOperands({first, a.each({a.rows, sides})});
  else if (routine == "ldl_solve")
    expectOperands({first, a.pivots(), a.each({a.rows, sides})});
  else if (routine == "reflect")
    expectOperands({first, a.each({min(lastSize(operands[operands.size() / 2]), a.diagonal())}),
                    a.each({a.rows, sides})});
  else
    expectOperands({first});

  if (operands.size() > 1 || routine == "exp")
    return {operands.back()};
  if (routine == "lu" || routine == "ldl")
    return {first, a.pivots(), a.info()};
  if (routine == "cholesky")
    return {first, a.info()};
  if (routine == "qr")
    return {first, a.each({a.diagonal()})};
  if (routine == "eigh")
    return {a.spectrum(), a.each({a.rows, option ? a.rows : 0}), a.info()};
  if (routine == "eig")
    return {a.each({a.rows}, complexDType(a.dtype)),
            a.each({a.rows, option ? a.rows : 0}, complexDType(a.dtype)), a.info()};
  require(routine == "svd", "has no routine '", routine, "'");
  require(option >= 0 && option <= 2, "expects 'option' to be 0, 1 or 2");
  std::vector<Meta> factors =
      option ? singularFactorsOf(a, option == 2)
             : std::vector{a.each({a.rows, 0}), a.spectrum(), a.each({0, a.columns})};
  factors.push_back(a.info());
  return factors;
}

std::vector<Meta> routineResults(const std::vector<Expr> &operands, const std::string &routine,
                                 bool isComplex, std::int64_t option) {
  require(!operands.empty(), "expects an operand");
  std::vector<Meta> given;
  for (const Expr &operand : operands) {
    Meta &meta = given.emplace_back(operand.meta());
    require(!operand.isNumber() && storedDType(meta.dtype) == meta.dtype,
            "expects tensors of real numbers");
    if (isComplex && isFloat(meta.dtype)) {
      require(operand.size(-1) == 2, "expects pairs of reals, but has shape ", meta.shape);
      meta.shape.pop_back();
      meta.dtype = complexDType(meta.dtype);
    }
  }
  std::vector<Meta> results = resultsOf(given, routine, option);
  llvm::transform(results, results.begin(), storedMeta);
  return results;
}

static Meta solutionOf(const Matrices &a, Matrices b, bool left) {
  require(a.dtype == b.dtype, "expects both sides to have dtype ", a.dtype, ", but has ", b.dtype);
  require(eq(a.rows, left ? b.rows : b.columns), "cannot solve ", left ? "AX = B" : "XA = B",
          " where A is ", a.rows, " by ", a.columns, " and B is ", b.rows, " by ", b.columns);
  b.batch = broadcastShapes(a.batch, b.batch);
  return b.whole();
}

Meta solutionOf(const Expr &a, const Expr &b, bool left) {
  return solutionOf(Matrices::square(a), Matrices(b), left);
}

bool holdsVectors(const Expr &a, const Expr &b) {
  return b.rank() == 1 ||
         (a.rank() > 0 && b.shape() == Shape(a.shape().begin(), a.shape().end() - 1));
}

Meta solutionOrVectorsOf(const Expr &a, const Expr &b, bool left) {
  if (!holdsVectors(a, b))
    return solutionOf(a, b, left);
  require(left, "cannot solve XA = B for vectors");
  Meta columns = b.meta();
  columns.shape.emplace_back(1);
  columns = solutionOf(Matrices::square(a), Matrices(columns), left);
  columns.shape.pop_back();
  return columns;
}

void expectPivots(const Expr &factors, const Expr &pivots, DTypes dtypes) {
  expectDType(pivots, dtypes);
  Shape shape = Matrices(factors).pivots().shape;
  require(sameShape(pivots.shape(), shape), "expects ", pivots, " to have shape ", shape,
          ", but it has ", pivots.shape());
}

void expectReflectors(const Expr &reflectors, const Expr &tau) {
  Matrices a(reflectors);
  expectSameDType({reflectors, tau});
  expectRank(tau, reflectors.rank() - 1);
  require(
      both(sameShape(tau.shape(), a.each({tau.size(-1)}).shape), le(tau.size(-1), a.diagonal())),
      "expects at most ", a.diagonal(), " of ", tau, " for each matrix, but it has shape ",
      tau.shape());
}

} // namespace atenc::aten
