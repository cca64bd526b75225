"""FileCheck tests. Run with ``lit -D build=BUILD_FOLDER -D llvm_tools=FOLDER test``."""

import os
import shutil
from pathlib import Path

import lit.formats

build = Path(lit_config.params["build"]).resolve()  # noqa: F821
llvm_tools = lit_config.params.get("llvm_tools", "/usr/lib/llvm-22/bin")  # noqa: F821
suite = config  # noqa: F821

suite.name = "atenc"
suite.test_format = lit.formats.ShTest()
suite.suffixes = [".mlir", ".test"]
suite.excludes = ["fixtures"]
suite.test_source_root = str(Path(__file__).parent)
suite.test_exec_root = str(build / "test" / "lit")
suite.environment["PATH"] = os.pathsep.join([str(build / "bin"), llvm_tools, os.environ["PATH"]])
suite.environment["ATENC_CACHE_DIR"] = "/dev/null"
suite.substitutions.append(("%fixtures", str(Path(__file__).parent / "fixtures")))
if "CUDA_HOME" in os.environ:
    suite.environment["CUDA_HOME"] = os.environ["CUDA_HOME"]
toolkit = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
if (toolkit / "nvvm/libdevice/libdevice.10.bc").is_file():
    suite.available_features.add("libdevice")
if shutil.which("ptxas"):
    suite.available_features.add("ptxas")
