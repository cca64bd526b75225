include "dialects/kernel/Record.td"

def Cpu_Dialect : Dialect {
  let name = "cpu";
  let cppNamespace = "::atenc::cpu";
  let summary = "What the CPU target's passes decide about a kernel, for its emitters to follow";
  let useDefaultAttributePrinterParser = 1;
}

class Cpu_Record<string className, string keyword, string text, dag fields>
    : Kernel_Record<Cpu_Dialect, className, keyword, text, fields>;

def Cpu_Vectorize : I32Enum<"Vectorize", "whose last loop runs in vectors", [
    I32EnumCase<"Domain", 0, "domain">, I32EnumCase<"Sweeps", 1, "sweeps">]> {
  let cppNamespace = "::atenc::cpu";
}
def Cpu_VectorizeAttr : EnumAttr<Cpu_Dialect, Cpu_Vectorize, "vectorize"> {
  let assemblyFormat = "`<` $value `>`";
}

def Cpu_PackedAttr : Cpu_Record<"Packed", "packed",
    "On a contraction: the operand that moves along the loop `columns` lies panel by panel",
    (ins StringRefParameter<>:$columns, DefaultValuedParameter<"bool", "false">:$woven)> {
  let description = [{
    If `woven`, the two vectors of bf16 in a panel's row alternate element by element, so that one
    load, a shift and a mask widen both.
  }];
}

def Cpu_InterleavedAttr : Cpu_Record<"Interleaved", "interleaved",
    "On a contraction: the operand that moves along the loop `rows` lies tile by tile",
    (ins StringRefParameter<>:$rows)>;

def Cpu_WindowedAttr : Cpu_Record<"Windowed", "windowed",
    "On a contraction: the operand that moves along the loop `rows` is windows of a smaller tensor",
    (ins StringRefParameter<>:$rows, "int64_t":$run)> {
  let description = [{ A row may start anywhere, and is contiguous for each `run` steps of the depth. }];
}

def Cpu_RowTilesAttr : Cpu_Record<"RowTiles", "row_tiles",
    "On the call that gives an interleaved operand", (ins "int64_t":$loops, "int64_t":$rows)> {
  let description = [{
    Its body stores a row-major matrix, whose rows its first `loops` loops count. Its result holds
    each tile of `rows` rows transposed.
  }];
}

def Cpu_CachedAttr : Cpu_Record<"Cached", "cached",
    "On a kernel's module: its key in the cache of machine code, and any object that was found there",
    (ins "::mlir::StringAttr":$key, OptionalParameter<"::mlir::StringAttr">:$object)>;

def Cpu_TileAttr : Cpu_Record<"Tile", "tile", "On a contraction: the sums that stay in registers",
    (ins StringRefParameter<>:$row, StringRefParameter<>:$column, "int64_t":$rows,
         "int64_t":$columns, "bool":$transposed, "bool":$paired,
         DefaultValuedParameter<"int64_t", "0">:$thin)> {
  let description = [{
    A tile has `rows` steps of the loop `row` and `columns` steps of the loop `column`. Its vectors
    come from the right operand, or if `transposed` from the left. If `paired`, each instruction
    takes two steps of the depth. A run in which a dynamic `row` has at most `thin` steps takes the
    schedule for few rows, which streams each panel whole.
  }];
}
