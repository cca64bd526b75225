// Ops that count values, or look for them among others.

include "dialects/aten/AtenOp.td"

def Aten_HistcOp : Aten_Op<"histc",
    (ins Tensor:$self, Default<Int, "100">:$bins, Default<Scalar, "0">:$min, Default<Scalar, "0">:$max),
    [Expect<"self", "NotBool">, ShapeIs<"{bins}">, Rule<[{require(bins > 0, "expects at least one bin");
      require(min.asDouble() <= max.asDouble(), "expects 'min' not to exceed 'max'")}]>,
     Fits<["min", "max"], "isFloat(result.dtype) ? result.dtype : DType::F64">]> {
  let summary = "Counts the elements in equal bins from `min` to `max`, or else over their own range";
}

def Aten_BincountOp : Aten_Op<"bincount", (ins Tensor:$self, MaybeTensor:$weights, Default<Size, "0">:$minlength),
    [Expect<"self", "Integer">, Rule<[{expectRank(self, 1);
      require(ge(minlength, 0), "expects 'minlength' not to be negative");
      result.dtype = DType::I64;
      if (weights) {
        require(sameShape(weights.shape(), self.shape()), "expects ", weights, " to have shape ",
                self.shape(), ", but it has ", weights.shape());
        result.dtype = weights.dtype() == DType::F32 ? DType::F32 : DType::F64;
      } }]>, ShapeIs<"{dataDependentSize()}">]> {
  let summary = "How often each natural number occurs, or the sum of its weights";
}

defvar Flag = Default<Bool, "false">;

class Aten_MembershipOp<string mnemonic, string test> : Aten_Op<mnemonic,
    !con((ins Tensor:$elements), !dag(ins, [Tensor], [test]), (ins Flag:$assume_unique, Flag:$invert)),
    [Expect<"elements", "NotBool">, Expect<test, "NotBool">, Promote<["elements", test], AlwaysBool>]> {
  let summary = "Whether each element equals one of `" # test # "`";
  let formula = "Isin";
}
def Aten_IsinOp : Aten_MembershipOp<"isin.Tensor_Tensor", "test_elements">;
def Aten_IsinScalarOp : Aten_MembershipOp<"isin.Tensor_Scalar", "test_element">;

defvar Positions = DTypeIs<"out_int32 ? DType::I32 : DType::I64">;

def Aten_BucketizeOp : Aten_Op<"bucketize", (ins Tensor:$self, Tensor:$boundaries, Flag:$out_int32, Flag:$right),
    [Rule<"expectRank(boundaries, 1)">, Promote<["boundaries", "self"]>, Positions]> {
  let summary = "`searchsorted` in one vector of boundaries";
}

def Aten_SearchsortedOp : Aten_Op<"searchsorted",
    (ins Tensor:$sorted_sequence, Tensor:$self, Flag:$out_int32, Flag:$right, Maybe<String>:$side,
         MaybeTensor:$sorter),
    [Expect<"sorter", "Index">, Rule<[{expectRank(sorted_sequence, 1, Range::infinity);
      require(!side || side == "right" || (side == "left" && !right),
              "expects 'side' to be 'left' or 'right', and to agree with 'right'");
      if (sorted_sequence.rank() > 1) {
        expectRank(self, sorted_sequence.rank());
        require(sameShape(withSize(self.shape(), -1, 1), withSize(sorted_sequence.shape(), -1, 1)),
                "expects shapes that differ only in their last size, but has ", sorted_sequence.shape(),
                " and ", self.shape());
      }
      if (sorter)
        require(sameShape(sorter.shape(), sorted_sequence.shape()), "expects ", sorter, " to have shape ",
                sorted_sequence.shape(), ", but it has ", sorter.shape())}]>,
     ShapeIs<"self.shape()">, Promote<["sorted_sequence", "self"]>, Positions]> {
  let summary = "The first or last place where each element would keep a sequence sorted";
}

// With `dim`, eager gives all three results whether they are asked for or not.
class Aten_DistinctOp<string mnemonic, string text, dag parameters, code dimension>
    : Aten_Op<mnemonic, !con((ins Tensor:$self), parameters), [Rule<[{
      SymInt count = dataDependentSize();
      std::optional<std::int64_t> along = }] # dimension # [{;
      expectRank(self, along.has_value(), Range::infinity);
      result.shape = along ? withSize(self.shape(), *along, count) : Shape{count};
      Shape inverse = along ? Shape{self.size(*along)} : return_inverse ? self.shape() : Shape{0};
      result.all = {result, {inverse, DType::I64, result.device},
                    {{along || return_counts ? count : 0}, DType::I64, result.device}}}]>]> {
  let summary = text # ", which of them each element is, and how often each occurs";
  let results = (outs Aten_Value:$output, Aten_Value:$inverse, Aten_Value:$counts);
}

def Aten_UniqueConsecutiveOp : Aten_DistinctOp<"unique_consecutive", "One of each run of equal elements or slices",
    (ins Flag:$return_inverse, Flag:$return_counts, Maybe<Int>:$dim), "dim"> {
  let aliases = ["unique_dim_consecutive"];
}
def Aten_UniqueOp : Aten_DistinctOp<"_unique2", "The distinct elements in order",
    (ins Default<Bool, "true">:$sorted, Flag:$return_inverse, Flag:$return_counts), "std::nullopt">;
def Aten_UniqueValuesOp : Aten_Op<"_unique",
    (ins Tensor:$self, Default<Bool, "true">:$sorted, Flag:$return_inverse),
    [ShapeIs<"{dataDependentSize()}">,
     Rule<"result.all = {result, {return_inverse ? self.shape() : Shape{0}, DType::I64, result.device}}">]> {
  let summary = "`_unique2` without the counts";
  let results = (outs Aten_Value:$output, Aten_Value:$inverse);
}
def Aten_UniqueSlicesOp : Aten_DistinctOp<"unique_dim", "The distinct slices in lexicographic order",
    (ins Int:$dim, Default<Bool, "true">:$sorted, Flag:$return_inverse, Flag:$return_counts), "dim">;
