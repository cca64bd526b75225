// Ops that put the elements along a dimension in order. NaN is the largest, and ties are stable.

include "dialects/aten/AtenOp.td"

def Aten_PrimSortOp : Aten_Op<"prim_sort",
    (ins Tensor:$self, Size:$count, Bool:$descending, Default<Bool, "false">:$only_last),
    [Rule<"expectRank(self, 1, Range::infinity)">,
     Rule<[{require(le(count, self.size(-1)), "cannot take ", count, " of ", self.size(-1), " elements")}]>,
     ShapeIs<"withSize(self.shape(), -1, count)">, DTypeIs<"DType::I64">]>, HasRole<"Host"> {
  let summary = "The positions of the first `count` elements in order, along the last dimension";
  let routine = "sort";
  let description = [{
    NaN is above every number, and the two zeros are equal. Equal elements keep their order, even
    with `descending`. With `only_last`, the positions before the last may be in any order.
    No kernel holds this op: it becomes a `kernel.library_call`.
  }];
  let hasFormula = 0;
}

class Aten_OrderingOp<string mnemonic, string text, dag parameters, list<Rule> rules>
    : Aten_Op<mnemonic, !con((ins Tensor:$self), parameters),
              [Rule<"wrapDim(dim, self.rank())">] # rules #
              [Rule<"result.all = {result, result.with(DType::I64)}">]> {
  let summary = text;
  let results = (outs Aten_Value:$values, Aten_Value:$indices);
}

defvar SortParameters = (ins Default<Int, "-1">:$dim, Default<Bool, "false">:$descending, Maybe<Bool>:$stable);

def Aten_SortOp : Aten_OrderingOp<"sort", "The elements in order, and where each was", SortParameters, []>;

def Aten_ArgsortOp : Aten_Op<"argsort", !con((ins Tensor:$self), SortParameters),
    [Rule<"wrapDim(dim, self.rank())">, DTypeIs<"DType::I64">]> {
  let summary = "The indices of `sort`";
}

def Aten_MsortOp : Aten_Op<"msort", (ins Tensor:$self)> {
  let summary = "The values of `sort` along the first dimension";
}

def Aten_TopkOp : Aten_OrderingOp<"topk", "The `k` largest or smallest elements, in order",
    (ins Size:$k, Default<Int, "-1">:$dim, Default<Bool, "true">:$largest, Default<Bool, "true">:$sorted),
    [Expect<"self", "NotBool">,
     Rule<[{require(both(ge(k, 0), le(k, self.size(dim))), "expects 'k' to be from 0 to ", self.size(dim),
                    ", but it is ", k)}]>,
     ShapeIs<"self.rank() ? withSize(self.shape(), dim, k) : Shape()">]>;

class Aten_RankedOp<string mnemonic, string text, dag parameters, Rule check>
    : Aten_OrderingOp<mnemonic, text, !con(parameters, (ins Default<Bool, "false">:$keepdim)),
        [Expect<"self", "NotBool">, check,
         ShapeIs<"reducedShape(self.shape(), {wrapDim(dim, self.rank())}, keepdim)">]>;

def Aten_KthvalueOp : Aten_RankedOp<"kthvalue", "The `k`th smallest element",
    (ins Size:$k, Default<Int, "-1">:$dim),
    Rule<[{require(both(ge(k, 1), le(k, self.size(dim))), "expects 'k' to be from 1 to ", self.size(dim),
                   ", but it is ", k)}]>>;

def NeedsElements : Rule<[{require(gt(self.size(dim), 0), "expects elements to reduce, but dimension ", dim,
                                   " of ", self, " is empty")}]>;

def Aten_MedianDimOp : Aten_RankedOp<"median.dim", "The first NaN, or else the lower middle element",
    (ins Int:$dim), NeedsElements>;
def Aten_NanmedianDimOp : Aten_RankedOp<"nanmedian.dim", "The lower middle of the elements that are not NaN",
    (ins Int:$dim), NeedsElements>;

def Aten_ModeOp : Aten_OrderingOp<"mode", "The smallest of the commonest elements, and its last position",
    (ins Default<Int, "-1">:$dim, Default<Bool, "false">:$keepdim),
    [NeedsElements, ShapeIs<"reducedShape(self.shape(), {wrapDim(dim, self.rank())}, keepdim)">]>;

def Aten_MedianOp : Aten_Op<"median", (ins Tensor:$self), [Expect<"self", "NotBool">, ShapeIs<"{}">]> {
  let summary = "The median of all elements; NaN if there are none";
}

def Aten_NanmedianOp : Aten_Op<"nanmedian", (ins Tensor:$self), [Expect<"self", "NotBool">, ShapeIs<"{}">]> {
  let summary = "`median` of the elements that are not NaN";
}
