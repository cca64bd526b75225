#include "dialects/aten/Diagnostics.h"

#include "dialects/aten/Expr.h"

using namespace mlir;

namespace atenc::aten {

Origin originOf(Location location) {
  Origin origin;
  if (auto named = dyn_cast<NameLoc>(location);
      named &&
      (named.getName().strref().starts_with("aten.") || named.getName().strref().contains("::")))
    origin.op = named.getName().str();
  if (auto line = location->findInstanceOf<FileLineColLoc>(); line && line.getLine() > 0)
    origin.source = concat(line.getFilename().str(), ":", line.getLine());
  return origin;
}

Origin originOf(Operation *op) {
  Origin origin = originOf(op->getLoc());
  if (origin.op.empty())
    origin.op = op->getName().getStringRef();
  return origin;
}

Location locationOfParts(Operation *op) {
  if (!originOf(op->getLoc()).op.empty())
    return op->getLoc();
  return NameLoc::get(op->getName().getIdentifier(), op->getLoc());
}

static LogicalResult report(Location location, const Twine &message, StatusCode code) {
  InFlightDiagnostic diagnostic = emitError(location, message);
  diagnostic.getUnderlyingDiagnostic()->getMetadata().emplace_back(static_cast<int>(code));
  return diagnostic;
}

LogicalResult reportErrors(Operation *op, function_ref<void()> body) {
  Status status = guarded(body);
  return status ? success()
                : report(op->getLoc(), originOf(op).op + ": " + status.message(), status.code());
}

LogicalResult reportErrors(MLIRContext *context, function_ref<void()> body) {
  Status status = guarded(body);
  return status ? success() : report(UnknownLoc::get(context), status.message(), status.code());
}

void throwDiagnostics(MLIRContext *context, function_ref<LogicalResult()> body) {
  std::vector<std::string> messages;
  std::optional<StatusCode> code;
  ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
      return;
    std::string source = originOf(diagnostic.getLocation()).source;
    messages.push_back((source.empty() ? "" : source + ": ") + diagnostic.str());
    if (!code && !diagnostic.getMetadata().empty())
      code = static_cast<StatusCode>(diagnostic.getMetadata().front().getAsInteger());
  });
  if (failed(body()))
    fail(code.value_or(StatusCode::InvalidModel), llvm::join(messages, "\n"));
}

std::string describe(TypeRange types) {
  std::vector<std::string> parts;
  for (Type type : types) {
    if (auto tensor = dyn_cast<TensorType>(type))
      parts.push_back(
          concat(tensor.getDtype(), tensor.getShape(), " on ", tensor.getDevice().str()));
    else if (auto number = dyn_cast<NumberType>(type))
      parts.push_back(concat(number.getDtype(), " number"));
    else
      llvm::raw_string_ostream(parts.emplace_back()) << type;
  }
  return parts.empty() ? "nothing" : llvm::join(parts, " and ");
}

} // namespace atenc::aten
