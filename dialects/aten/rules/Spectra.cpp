#include "dialects/aten/rules/Spectra.h"

namespace atenc::aten {

std::vector<Meta> orthogonalFactorsOf(const Matrices &a, const std::string &mode) {
  require(mode == "reduced" || mode == "complete" || mode == "r",
          "expects 'mode' to be 'reduced', 'complete' or 'r', but it is '", mode, "'");
  SymInt inner = mode == "complete" ? a.rows : a.diagonal();
  return {mode == "r" ? a.nothing() : a.each({a.rows, inner}), a.each({inner, a.columns})};
}

bool isUpper(const std::string &triangle) {
  std::string letter = llvm::StringRef(triangle).upper();
  require(letter == "L" || letter == "U", "expects 'UPLO' to be 'L' or 'U', but it is '", triangle,
          "'");
  return letter == "U";
}

std::vector<Meta> leastSquaresOf(const Expr &a, const Expr &b, const std::string &driver) {
  require(llvm::is_contained({"gels", "gelsy", "gelsd", "gelss"}, driver),
          "expects 'driver' to be gels, gelsy, gelsd or gelss, but it is '", driver, "'");
  expectSameDType({a, b});
  Matrices system(a), all = system;
  bool hasVectors = holdsVectors(a, b);
  expectRank(b, hasVectors ? a.rank() - 1 : a.rank());
  require(eq(b.size(hasVectors ? -1 : -2), system.rows), "expects ", b, " to have ", system.rows,
          " rows, but it has shape ", b.shape());
  if (!hasVectors)
    all.batch = broadcastShapes(system.batch, Matrices(b).batch);

  bool usesSvd = driver == "gelsd" || driver == "gelss";
  SymInt isTall = gt(system.rows, system.columns);
  if (usesSvd ? !isTall.isFalse() : driver == "gels" && !isTall.isConstant())
    unsupported("residuals whose number depends on the run; the driver 'gelsy' has none");
  Meta none{{0}, realDType(system.dtype), system.device};
  return {all.each(hasVectors ? Shape{system.columns} : Shape{system.columns, b.size(-1)}),
          driver == "gels" && isTall.isTrue() ? all.each({hasVectors ? 1 : b.size(-1)}, none.dtype)
                                              : none,
          driver == "gels" ? Meta{{0}, DType::I64, system.device} : system.each({}, DType::I64),
          usesSvd ? system.spectrum() : none};
}

} // namespace atenc::aten
