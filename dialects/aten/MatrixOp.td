// The classes that the families Solvers and Spectra define their ops with.

include "dialects/aten/AtenOp.td"

defvar Flag = Default<Bool, "false">;

// Each of `metas` is a C++ expression for the type of a result, in which `a` stands for `subject`.
class Aten_MatrixOp<string mnemonic, string text, dag parameters, code subject, list<string> metas,
                    list<Rule> checks = []>
    : Aten_Op<mnemonic, parameters,
              checks # [Rule<"[[maybe_unused]] auto a = " # subject # "; give(result, " # Aten_Braced<metas>.text # ")">]> {
  let summary = text;
  let results = !dag(outs, !listsplat(Aten_Value, !size(metas)), !foreach(i, !range(metas), "result" # i));
}

class Aten_SquareMatrixOp<string mnemonic, string text, list<string> metas, dag parameters = (ins),
                          list<string> names = []>
    : Aten_MatrixOp<mnemonic, text, !con((ins Tensor:$self), parameters), "Matrices::square(self)", metas> {
  let aliases = names;
}
