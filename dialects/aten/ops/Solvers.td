// The factorisations into triangles, and the solves, inverses and determinants that rest on them.

include "dialects/aten/MatrixOp.td"

let results = (outs Variadic<Aten_Value>:$result) in
def Aten_PrimLinalgOp : Aten_Op<"prim_linalg",
    (ins Tensors:$tensors, String:$routine, Bool:$is_complex, Default<Int, "0">:$option),
    [Rule<"give(result, routineResults(tensors, routine, is_complex, option))">]>, HasRole<"Host"> {
  let summary = "A dense routine, on each matrix of a batch that all operands share";
  let description = [{
    With `is_complex`, the last dimension of each float operand is a number's two parts; a complex
    result always has that dimension. Pivots and `info` are as in LAPACK.

    | `routine` | Takes | Gives | `option` |
    | --- | --- | --- | --- |
    | `lu` | A | LU, pivots, info | |
    | `permutation` | pivots, integers | the integers, swapped as the pivots say | 1 swaps in reverse |
    | `triangular` | A, B | X in A X = B | 1 for the upper triangle, plus 2 for a unit diagonal |
    | `cholesky` | A | L, info | |
    | `ldl` | A | LD, pivots, info | 1 if Hermitian |
    | `ldl_solve` | LD, pivots, B | X | 1 if Hermitian |
    | `qr` | A | reflectors and R, tau | |
    | `reflect` | reflectors, tau, B | Q B | 1 for the adjoint of Q |
    | `svd` | A | U, S, Vh, info | 0 for no vectors, 1 for thin ones, 2 for all |
    | `eigh`, `eig` | A | values, vectors, info | 1 for vectors |
    | `exp` | A | e ** A | |
  }];
  let routine = "linalg";
  let hasFormula = 0;
}

let results = (outs), hasEffects = 1 in
def Aten_CheckInfoOp : Aten_Op<"_linalg_check_errors",
    (ins Tensor:$info, String:$api_name, Default<Bool, "false">:$is_matrix), [Expect<"info", "Index">]> {
  let summary = "Ends the run with eager's message for `api_name`, unless every `info` is 0";
}

defvar Pivot = Default<Bool, "true">;
defvar Left = Default<Bool, "true">;
def Pivots : Rule<[{require(pivot, "expects 'pivot' to be true, as eager does on the cpu")}]>;

//===----------------------------------------------------------------------===//
// LU
//===----------------------------------------------------------------------===//

class Aten_LuOp<string mnemonic, string checks> : Aten_MatrixOp<mnemonic,
    "L and U in one matrix, the pivots, and the first zero of U's diagonal",
    (ins Tensor:$A, Pivot:$pivot, Default<Bool, checks>:$check_errors), "Matrices(A)",
    ["a.whole()", "a.pivots()", "a.info()"], [Pivots]>;

def Aten_LuFactorExOp : Aten_LuOp<"linalg_lu_factor_ex", "false">;
def Aten_LuWithInfoOp : Aten_LuOp<"_lu_with_info", "true">;
def Aten_LuFactorOp : Aten_MatrixOp<"linalg_lu_factor", "L and U in one matrix, and the pivots",
    (ins Tensor:$A, Pivot:$pivot), "Matrices(A)", ["a.whole()", "a.pivots()"], [Pivots]>;

let results = (outs Aten_Value:$P, Aten_Value:$L, Aten_Value:$U) in {
def Aten_LinalgLuOp : Aten_Op<"linalg_lu", (ins Tensor:$A, Pivot:$pivot),
    [Pivots, Rule<"give(result, triangularFactorsOf(Matrices(A), true, true))">]> {
  let summary = "A permutation and two triangles whose product is `A`";
}
def Aten_LuUnpackOp : Aten_Op<"lu_unpack",
    (ins Tensor:$LU_data, Tensor:$LU_pivots, Default<Bool, "true">:$unpack_data, Default<Bool, "true">:$unpack_pivots),
    [Rule<"if (unpack_pivots) expectPivots(LU_data, LU_pivots)">,
     Rule<"give(result, triangularFactorsOf(Matrices(LU_data), unpack_data, unpack_pivots))">]> {
  let summary = "The results of `linalg_lu`, from those of `linalg_lu_factor`";
}
}

def Aten_LinalgLuSolveOp : Aten_MatrixOp<"linalg_lu_solve", "`linalg_solve`, from the results of `linalg_lu_factor`",
    (ins Tensor:$LU, Tensor:$pivots, Tensor:$B, Left:$left, Flag:$adjoint), "solutionOf(LU, B, left)", ["a"],
    [Rule<"expectPivots(LU, pivots)">]>;
def Aten_LuSolveOp : Aten_MatrixOp<"lu_solve", "The older spelling of `linalg_lu_solve`",
    (ins Tensor:$self, Tensor:$LU_data, Tensor:$LU_pivots), "solutionOf(LU_data, self)", ["a"]>;

defvar System = (ins Tensor:$A, Tensor:$B, Left:$left);
defvar Solution = "solutionOrVectorsOf(A, B, left)";

def Aten_LinalgSolveOp : Aten_MatrixOp<"linalg_solve", "X in A X = B, or without `left` in X A = B", System,
    "Matrices(A)", [Solution]>;
def Aten_LinalgSolveExOp : Aten_MatrixOp<"linalg_solve_ex", "`linalg_solve`, and where `A` is singular",
    !con(System, (ins Flag:$check_errors)), "Matrices(A)", [Solution, "a.info()"]>;
def Aten_SolveWithFactorsOp : Aten_MatrixOp<"_linalg_solve_ex", "`linalg_solve`, and `linalg_lu_factor_ex`",
    !con(System, (ins Flag:$check_errors)), "Matrices(A)", [Solution, "a.whole()", "a.pivots()", "a.info()"]>;

def Aten_LinalgInvOp : Aten_SquareMatrixOp<"linalg_inv", "The inverse", ["a.whole()"], (ins), ["inverse"]>;
def Aten_LinalgInvExOp : Aten_SquareMatrixOp<"linalg_inv_ex", "The inverse, and where the matrix is singular",
    ["a.whole()", "a.info()"], (ins Flag:$check_errors)>;
def Aten_MatrixPowerOp : Aten_Op<"linalg_matrix_power", (ins Tensor:$self, Int:$n),
    [Rule<[{expectRank(self, 2, Range::infinity);
       require(eq(self.size(-2), self.size(-1)), "expects square matrices, but has shape ", self.shape())}]>]> {
  let summary = "The product of `n` copies of a matrix, or of its inverse";
  let aliases = ["matrix_power"];
}

defvar Logarithm = ["a.each({})", "a.each({}, realDType(a.dtype))"];

def Aten_LinalgDetOp : Aten_SquareMatrixOp<"linalg_det", "The determinant", ["a.each({})"], (ins), ["det"]>;
def Aten_DetWithFactorsOp : Aten_SquareMatrixOp<"_linalg_det", "The determinant, and `linalg_lu_factor`",
    ["a.each({})", "a.whole()", "a.pivots()"]>;
def Aten_LinalgSlogdetOp : Aten_SquareMatrixOp<"linalg_slogdet",
    "The sign of the determinant, and the logarithm of its magnitude", Logarithm, (ins), ["slogdet"]>;
def Aten_SlogdetWithFactorsOp : Aten_SquareMatrixOp<"_linalg_slogdet", "`linalg_slogdet`, and `linalg_lu_factor`",
    Logarithm # ["a.whole()", "a.pivots()"]>;
def Aten_LogdetOp : Aten_SquareMatrixOp<"logdet", "The logarithm of the determinant", ["a.each({})"]>;

def Aten_TensorInverseOp : Aten_Op<"linalg_tensorinv", (ins Tensor:$self, Default<Int, "2">:$ind),
    [Expect<"self", "Inexact">, ShapeIs<"tensorInverseShape(self, ind)">]> {
  let summary = "The inverse under `tensordot` over `ind` dimensions";
}
def Aten_TensorSolveOp : Aten_Op<"linalg_tensorsolve", (ins Tensor:$self, Tensor:$other, Maybe<Ints>:$dims),
    [Expect<"self", "Inexact">, SameDType<["self", "other"]>, ShapeIs<"tensorSolutionShape(self, other, dims)">]> {
  let summary = "X in tensordot(self, X) = other";
}

//===----------------------------------------------------------------------===//
// Triangular and symmetric matrices
//===----------------------------------------------------------------------===//

def Aten_SolveTriangularOp : Aten_MatrixOp<"linalg_solve_triangular", "`linalg_solve` with one triangle of `self`",
    (ins Tensor:$self, Tensor:$B, Bool:$upper, Left:$left, Flag:$unitriangular), "solutionOf(self, B, left)", ["a"]>;
def Aten_TriangularSolveOp : Aten_MatrixOp<"triangular_solve", "The older spelling of `linalg_solve_triangular`, and `A`",
    (ins Tensor:$self, Tensor:$A, Default<Bool, "true">:$upper, Flag:$transpose, Flag:$unitriangular),
    "Matrices(solutionOf(A, self))", ["a.whole()", "a.each({a.rows, a.rows})"]>;

def Aten_CholeskyOp : Aten_SquareMatrixOp<"linalg_cholesky", "The triangle L whose L @ L.mH is the matrix",
    ["a.whole()"], (ins Flag:$upper), ["cholesky"]>;
def Aten_CholeskyExOp : Aten_SquareMatrixOp<"linalg_cholesky_ex",
    "`linalg_cholesky`, and the first leading minor that is not positive", ["a.whole()", "a.info()"],
    (ins Flag:$upper, Flag:$check_errors)>;
def Aten_CholeskySolveOp : Aten_MatrixOp<"cholesky_solve", "`linalg_solve`, from the result of `linalg_cholesky`",
    (ins Tensor:$self, Tensor:$input2, Flag:$upper), "solutionOf(input2, self)", ["a"]>;
def Aten_CholeskyInverseOp : Aten_SquareMatrixOp<"cholesky_inverse", "The inverse, from the result of `linalg_cholesky`",
    ["a.whole()"], (ins Flag:$upper)>;

def Aten_LdlFactorOp : Aten_SquareMatrixOp<"linalg_ldl_factor",
    "Bunch and Kaufman's factors of a symmetric or Hermitian matrix, and the pivots", ["a.whole()", "a.pivots()"],
    (ins Flag:$hermitian)>;
def Aten_LdlFactorExOp : Aten_SquareMatrixOp<"linalg_ldl_factor_ex", "`linalg_ldl_factor`, and the first singular block",
    ["a.whole()", "a.pivots()", "a.info()"], (ins Flag:$hermitian, Flag:$check_errors)>;
def Aten_LdlSolveOp : Aten_MatrixOp<"linalg_ldl_solve", "`linalg_solve`, from the results of `linalg_ldl_factor`",
    (ins Tensor:$LD, Tensor:$pivots, Tensor:$B, Flag:$hermitian), "solutionOf(LD, B)", ["a"],
    [Rule<"expectPivots(LD, pivots, DTypes::Integer)">]>;

def : Autocast<"Float32", ["cpu"], [Aten_CholeskyExOp, Aten_CholeskyInverseOp, Aten_CholeskyOp, Aten_CholeskySolveOp,
    Aten_LinalgInvExOp, Aten_LinalgInvOp, Aten_LinalgSolveOp, Aten_LuSolveOp, Aten_LuWithInfoOp,
    Aten_TensorInverseOp, Aten_TensorSolveOp, Aten_TriangularSolveOp]>;
