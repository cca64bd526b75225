// Ops with regions. A region reads the values and the symbols around it, and writes only to tensors
// of its own. Conditions are on symbols, so one that depends on data follows a `prim_bind`.

include "dialects/aten/AtenOp.td"

class Aten_ControlOp<string mnemonic, list<Trait> traits> : Op<Aten_Dialect, mnemonic, traits>;

def Aten_CondOp : Aten_ControlOp<"cond", [NoRegionArguments]> {
  let summary = "Runs one of two regions, and gives what that yields";
  let description = [{
    Where the regions yield different sizes, the result has a symbol that `aten.symbols` names.
  }];
  let arguments = (ins Size:$condition);
  let results = (outs Variadic<Aten_Value>:$results);
  let regions = (region SizedRegion<1>:$then_region, SizedRegion<1>:$else_region);
  let assemblyFormat = "attr-dict (`->` type($results)^)? `then` $then_region `else` $else_region";
  let extraClassDeclaration = [{
    /// Each symbol that the op defines, and its value if `region` runs.
    std::vector<std::pair<SymInt, SymInt>> definitionsBy(::mlir::Region &region);
  }];
  let hasRegionVerifier = 1;
}

def Aten_WhileLoopOp : Aten_ControlOp<"while_loop", []> {
  let summary = "Replaces the carried values with what the body yields, for as long as a test holds";
  let description = [{ Both regions take the carried values, whose types never change. }];
  let arguments = (ins Variadic<Aten_Value>:$initial);
  let results = (outs Variadic<Aten_Value>:$results);
  let regions = (region SizedRegion<1>:$test, SizedRegion<1>:$body);
  let assemblyFormat = "`(` $initial `)` attr-dict `:` functional-type($initial, $results) `test` $test `do` $body";
  let hasRegionVerifier = 1;
}

def Aten_YieldOp : Aten_ControlOp<"yield", [Terminator, ParentOneOf<["CondOp", "WhileLoopOp"]>]> {
  let summary = "Ends a branch or the body of a loop";
  let arguments = (ins Variadic<Aten_Value>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Aten_ContinueIfOp : Aten_ControlOp<"continue_if", [Terminator, HasParent<"WhileLoopOp">]> {
  let summary = "Ends the test of a loop";
  let arguments = (ins Size:$condition);
  let assemblyFormat = "attr-dict";
}
