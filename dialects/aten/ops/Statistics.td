// Quantiles, histograms, and the integrals and derivatives of samples.

include "dialects/aten/AtenOp.td"

defvar Flag = Default<Bool, "false">;

class Aten_QuantileLikeOp<string mnemonic, string text, int skipsNans> : Aten_Op<mnemonic,
    (ins Tensor:$self, TensorOrScalar:$q, Maybe<Int>:$dim, Flag:$keepdim, Default<String, [{"linear"}]>:$interpolation),
    [ShapeIs<"quantilesShape(self, q, dim, keepdim, interpolation)">]> {
  let summary = text;
  let formula = "Quantiles<" # skipsNans # ">";
}

def Aten_QuantilesOp : Aten_QuantileLikeOp<"quantile", "The value below which each share `q` of the elements lies", 0>;
def Aten_NanQuantilesOp : Aten_QuantileLikeOp<"nanquantile", "`quantile` of the elements that are not NaN", 1>;

//===----------------------------------------------------------------------===//
// Histograms
//===----------------------------------------------------------------------===//

defvar Weighted = (ins MaybeTensor:$weight, Flag:$density);
defvar EqualBins = !con((ins Tensor:$self, Default<Ints, "Dims({100})">:$bins, Maybe<Floats>:$range), Weighted);
defvar GivenBins = !con((ins Tensor:$self, Tensors:$bins, Maybe<Floats>:$range), Weighted);

// `gives` is the last two arguments of `inferHistogram`.
class Aten_HistogramOp<string mnemonic, string text, dag parameters, string points, string counts, string gives>
    : Aten_Op<mnemonic, parameters,
              [Rule<"inferHistogram(result, self, " # points # ", weight, binCounts(" # counts # "), " # gives # ")">]> {
  let summary = text;
  let results = (outs Variadic<Aten_Value>:$result);
}

defvar Rows = "(expectRank(self, 2, Range::infinity), withSize(self.shape(), -1, 1))";

def Aten_HistogramOfCountOp : Aten_HistogramOp<"histogram", "The elements in each of equal bins, and the bins' edges",
    EqualBins, "self.shape()", "1, bins, range", "true, true">;
def Aten_HistogramOfEdgesOp : Aten_HistogramOp<"histogram.bins_tensor", "The elements between each two edges, and the edges",
    GivenBins, "self.shape()", "1, bins", "true, true">;
def Aten_JointHistogramOfCountsOp : Aten_HistogramOp<"histogramdd", "`histogram` of points, whose coordinates are the last dimension",
    EqualBins, Rows, "self.size(-1), bins, range", "true, true">;
def Aten_JointHistogramOfEdgesOp : Aten_HistogramOp<"histogramdd.TensorList_bins", "`histogramdd` with given edges",
    GivenBins, Rows, "self.size(-1), bins", "true, true">;
def Aten_BinEdgesOp : Aten_HistogramOp<"_histogramdd_bin_edges", "The edges of `histogramdd`",
    EqualBins, Rows, "self.size(-1), bins, range", "false, true">;
def Aten_CountsInEqualBinsOp : Aten_HistogramOp<"_histogramdd_from_bin_cts", "The counts of `histogramdd`",
    EqualBins, Rows, "self.size(-1), bins, range", "true, false">;
def Aten_CountsBetweenEdgesOp : Aten_HistogramOp<"_histogramdd_from_bin_tensors", "The counts of `histogramdd` with given edges",
    GivenBins, Rows, "self.size(-1), bins", "true, false">;

//===----------------------------------------------------------------------===//
// Integrals and derivatives
//===----------------------------------------------------------------------===//

class Aten_TrapezoidLikeOp<string mnemonic, string text, list<Rule> more = []> : Aten_Op<mnemonic,
    (ins Tensor:$y, MaybeTensor:$x, Default<Scalar, "1">:$dx, Default<Int, "-1">:$dim),
    [ShapeIs<"stepsShape(y, x, dim)">, Promote<["y", "x"], IntToFloat>] # more> {
  let summary = text;
}

def Aten_TrapezoidOp : Aten_TrapezoidLikeOp<"trapezoid", "The area under heights `y`, at positions `x` or `dx` apart",
    [ShapeIs<"reducedShape(result.shape, {wrapDim(dim, y.rank())}, /*keepdim=*/false)">]> {
  let aliases = ["trapz"];
}
def Aten_CumulativeTrapezoidOp : Aten_TrapezoidLikeOp<"cumulative_trapezoid", "`trapezoid` up to each position">;

class Aten_DerivativesOp<string mnemonic, string text, dag spacing, list<Rule> dtypes> : Aten_Op<mnemonic,
    !con((ins Tensor:$self), spacing, (ins Maybe<Ints>:$dim, Default<Int, "1">:$edge_order)),
    dtypes # [Rule<"result.all.assign(differencedDims(self, dim, edge_order).size(), result)">]> {
  let summary = text;
  let results = (outs Variadic<Aten_Value>:$result);
}

def Aten_EvenDerivativesOp : Aten_DerivativesOp<"gradient", "The central differences along each dimension",
    (ins Default<Floats, "std::vector{1.0}">:$spacing), [Promote<["self"], IntToFloat>]>;
def Aten_SpacedDerivativesOp : Aten_DerivativesOp<"gradient.tensorarray", "`gradient` of samples at given positions",
    (ins Tensors:$spacing),
    [Rule<"std::vector<Expr> all = spacing; all.push_back(self); promote(result, all, Promotion::IntToFloat, DTypes::Any)">]> {
  let aliases = ["gradient.tensorarrayint"];
}

def : Autocast<"Float32", ["cpu"], [Aten_NanQuantilesOp, Aten_QuantilesOp]>;
