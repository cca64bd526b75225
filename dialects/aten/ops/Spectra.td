// The orthogonal factorisations, singular values and eigenvalues, and what rests on them.

include "dialects/aten/MatrixOp.td"

//===----------------------------------------------------------------------===//
// QR
//===----------------------------------------------------------------------===//

def Aten_GeqrfOp : Aten_MatrixOp<"geqrf", "R, with Householder reflectors below it, and their scales",
    (ins Tensor:$self), "Matrices(self)", ["a.whole()", "a.each({a.diagonal()})"]>;
def Aten_HouseholderProductOp : Aten_MatrixOp<"linalg_householder_product", "Q, from the results of `geqrf`",
    (ins Tensor:$input, Tensor:$tau), "Matrices(input)", ["a.whole()"],
    [Rule<[{expectReflectors(input, tau);
       require(ge(input.size(-2), input.size(-1)), "expects no more columns than rows, but has shape ", input.shape())}]>]>;
let formula = "HouseholderProduct" in
def Aten_OrgqrOp : Aten_MatrixOp<"orgqr", "The older spelling of `linalg_householder_product`",
    (ins Tensor:$self, Tensor:$input2), "Matrices(self)", ["a.whole()"], [Rule<"expectReflectors(self, input2)">]>;
def Aten_OrmqrOp : Aten_MatrixOp<"ormqr", "The product of Q, from the results of `geqrf`, and `input3`",
    (ins Tensor:$self, Tensor:$input2, Tensor:$input3, Default<Bool, "true">:$left, Flag:$transpose),
    "Matrices(input3)", ["a.whole()"], [Rule<"expectReflectors(self, input2); expectSameDType({self, input3})">]>;
def Aten_LinalgQrOp : Aten_MatrixOp<"linalg_qr", "Orthonormal columns Q and an upper triangle R whose product is `A`",
    (ins Tensor:$A, Default<String, [{"reduced"}]>:$mode), "orthogonalFactorsOf(Matrices(A), mode)", ["a[0]", "a[1]"]>;

//===----------------------------------------------------------------------===//
// Singular values
//===----------------------------------------------------------------------===//

def Aten_LinalgSvdOp : Aten_MatrixOp<"linalg_svd", "U, S and Vh, for which `A` is U @ diag(S) @ Vh",
    (ins Tensor:$A, Default<Bool, "true">:$full_matrices, Maybe<String>:$driver),
    "singularFactorsOf(Matrices(A), full_matrices)", ["a[0]", "a[1]", "a[2]"]> {
  let aliases = ["prims::svd"];
}
def Aten_SvdKernelOp : Aten_MatrixOp<"_linalg_svd", "`linalg_svd`, whose vectors may be left out",
    (ins Tensor:$A, Flag:$full_matrices, Default<Bool, "true">:$compute_uv, Maybe<String>:$driver),
    "singularFactorsOf(Matrices(A), full_matrices)",
    ["compute_uv ? a[0] : Matrices(A).nothing()", "a[1]", "compute_uv ? a[2] : Matrices(A).nothing()"]>;
def Aten_SvdOp : Aten_MatrixOp<"svd", "The older spelling of `linalg_svd`, which gives V",
    (ins Tensor:$self, Default<Bool, "true">:$some, Default<Bool, "true">:$compute_uv), "Matrices(self)",
    ["a.each({a.rows, some && compute_uv ? a.diagonal() : a.rows})", "a.spectrum()",
     "a.each({a.columns, some && compute_uv ? a.diagonal() : a.columns})"]>;
def Aten_SingularValuesOp : Aten_MatrixOp<"linalg_svdvals", "The singular values, from the largest down",
    (ins Tensor:$A, Maybe<String>:$driver), "Matrices(A)", ["a.spectrum()"]>;

def Aten_NuclearNormOp : Aten_Op<"nuclear_norm",
    (ins Tensor:$self, Default<Ints, "Dims({0, 1})">:$dim, Flag:$keepdim),
    [Expect<"self", "Inexact">, DTypeIs<"realDType(self.dtype())">,
     ShapeIs<"reducedShape(self.shape(), wrapDims(dim, self.rank()), keepdim)">]> {
  let summary = "The sum of the singular values";
}

defvar Tolerances = (ins Tensor:$self, MaybeTensorOrScalar:$atol, MaybeTensorOrScalar:$rtol);
defvar Subject = "hermitian ? Matrices::square(self) : Matrices(self)";

def Aten_LinalgPinvOp : Aten_MatrixOp<"linalg_pinv", "The pseudoinverse, without the singular values within the tolerances",
    !con(Tolerances, (ins MaybeTensorOrScalar:$rcond, Flag:$hermitian)), Subject, ["a.each({a.columns, a.rows})"]>;
def Aten_PinverseOp : Aten_MatrixOp<"pinverse", "The older spelling of `linalg_pinv`",
    (ins Tensor:$self, Default<Float, "1e-15">:$rcond), "Matrices(self)", ["a.each({a.columns, a.rows})"]>;
def Aten_MatrixRankOp : Aten_MatrixOp<"linalg_matrix_rank", "The number of singular values beyond the tolerances",
    !con(Tolerances, (ins MaybeTensorOrScalar:$tol, Flag:$hermitian)), Subject, ["a.each({}, DType::I64)"]>;

def Aten_ConditionOp : Aten_MatrixOp<"linalg_cond", "The norm of a matrix times that of its inverse",
    (ins Tensor:$self, Maybe<Scalar>:$p), "Matrices(self)", ["a.each({}, realDType(a.dtype))"]>;
def Aten_NamedConditionOp : Aten_SquareMatrixOp<"linalg_cond.p_str", "`linalg_cond` in the Frobenius or the nuclear norm",
    ["a.each({}, realDType(a.dtype))"], (ins String:$p)>;

def Aten_LeastSquaresOp : Aten_MatrixOp<"linalg_lstsq",
    "The shortest X that brings self @ X closest to `b`, the residuals, the rank and the singular values",
    (ins Tensor:$self, Tensor:$b, Maybe<Float>:$rcond, Default<String, [{"gelsy"}]>:$driver),
    "leastSquaresOf(self, b, driver)", ["a[0]", "a[1]", "a[2]", "a[3]"]>;

def Aten_PolarFactorsOp : Aten_MatrixOp<"linalg_polar", "Orthonormal columns U and a positive H whose product is `A`",
    (ins Tensor:$A), "Matrices(A)", ["a.whole()", "a.each({a.columns, a.columns})"],
    [Rule<[{require(ge(A.size(-2), A.size(-1)), "expects no more columns than rows, but has shape ", A.shape())}]>]>;

//===----------------------------------------------------------------------===//
// Eigenvalues
//===----------------------------------------------------------------------===//

defvar Triangle = (ins Default<String, [{"L"}]>:$UPLO);

def Aten_LinalgEighOp : Aten_SquareMatrixOp<"linalg_eigh", "The rising eigenvalues of a Hermitian matrix, and its eigenvectors",
    ["a.spectrum()", "a.whole()"], Triangle>;
def Aten_EighKernelOp : Aten_SquareMatrixOp<"_linalg_eigh", "`linalg_eigh`, whose vectors may be left out",
    ["a.spectrum()", "compute_v ? a.whole() : a.nothing()"], !con(Triangle, (ins Default<Bool, "true">:$compute_v))>;
def Aten_LinalgEigvalshOp : Aten_SquareMatrixOp<"linalg_eigvalsh", "The values of `linalg_eigh`", ["a.spectrum()"], Triangle>;

defvar Eigenvalues = "a.each({a.rows}, complexDType(a.dtype))";

def Aten_LinalgEigOp : Aten_SquareMatrixOp<"linalg_eig", "The eigenvalues, in no set order, and eigenvectors of length 1",
    [Eigenvalues, "a.each({a.rows, a.rows}, complexDType(a.dtype))"]>;
def Aten_LinalgEigvalsOp : Aten_SquareMatrixOp<"linalg_eigvals", "The values of `linalg_eig`", [Eigenvalues], (ins),
    ["_linalg_eigvals"]>;

def Aten_MatrixSqrtOp : Aten_SquareMatrixOp<"linalg_matrix_sqrth", "The square root of a positive Hermitian matrix",
    ["a.whole()"]>;
def Aten_MatrixExpOp : Aten_Op<"linalg_matrix_exp", (ins Tensor:$self),
    [Rule<"Matrices::square(result.with(opmathDType(self.dtype())))">]> {
  let summary = "The sum of the powers of a matrix over their factorials";
  let aliases = ["matrix_exp"];
}

def : Autocast<"Float32", ["cpu"], [Aten_ConditionOp, Aten_GeqrfOp, Aten_HouseholderProductOp, Aten_LeastSquaresOp,
    Aten_LinalgEigOp, Aten_LinalgEighOp, Aten_LinalgEigvalsOp, Aten_LinalgEigvalshOp, Aten_LinalgQrOp,
    Aten_LinalgSvdOp, Aten_MatrixRankOp, Aten_NamedConditionOp, Aten_OrgqrOp, Aten_OrmqrOp, Aten_PinverseOp,
    Aten_SingularValuesOp, Aten_SvdOp]>;
