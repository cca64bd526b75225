#include "tools/atenc/Output.h"

#include "runtime/base/InputFile.h"
#include "runtime/base/Text.h"
#include "tools/common/Destinations.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"

namespace atenc::tools {
namespace {

/// The file is deleted on destruction.
struct TemporaryFile {
  TemporaryFile() {
    if (std::error_code error = llvm::sys::fs::createTemporaryFile("atenc", "", path))
      fail(StatusCode::Io, "cannot make a temporary file: ", error.message());
    remover.setFile(path);
  }

  llvm::SmallString<64> path;
  llvm::FileRemover remover;
};

Blob render(const std::string &graph, const std::string &format) {
  llvm::ErrorOr<std::string> dot = llvm::sys::findProgramByName("dot");
  if (!dot)
    fail(StatusCode::Io, "a .", format, " needs Graphviz, whose `dot` is not on the PATH; ",
         "install it, or write a .dot file");
  TemporaryFile input, output;
  writeFile(input.path.c_str(), graph);
  if (llvm::sys::ExecuteAndWait(*dot, {"dot", "-T", format, "-o", output.path, input.path}) != 0)
    fail(StatusCode::Io, "Graphviz's `dot` could not draw the graph");
  return runtime::InputFile(output.path.c_str()).readAll();
}

} // namespace

void writeDrawing(const std::filesystem::path &path, const std::string &graph) {
  std::string extension = path.extension();
  if (extension == ".svg" || extension == ".png" || extension == ".pdf")
    writeFile(path, textOf(render(graph, extension.substr(1)).bytes));
  else
    writeFile(path, graph);
}

} // namespace atenc::tools
