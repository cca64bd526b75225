// Custom ops, which the program's host defines.

include "dialects/aten/AtenOp.td"

def Aten_PrimCallOp : Aten_Op<"prim_call",
    (ins Tensors:$tensors, String:$callee, String:$signature, Ints:$ranks, Sizes:$sizes),
    [Rule<"inferCall(result, tensors, signature, ranks, sizes)">]>, HasRole<"Host"> {
  let summary = "Calls the function that the host registers as `callee`";
  let description = [{
    `signature` has a word `name:dtype` for each argument, and then `:dtype` for each result. `sizes`
    joins the results' shapes, which have the lengths `ranks`. A complex tensor is passed as pairs of
    reals, and an unsigned one as signed integers.
  }];
  let results = (outs Variadic<Aten_Value>:$result);
  let routine = "function";
  let hasFormula = 0;
  // It may draw random numbers, so two equal calls are not one.
  let hasEffects = 1;
}
