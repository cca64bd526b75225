"""The lock under which atenc traces with PyTorch. Importing this imports Dynamo."""

import os

from torch._dynamo.convert_frame import compile_lock

# Tracing sets flags of the whole process and imports modules. So two threads must not trace at
# once, and a fork must wait: the child would find this lock, or that of a module, held for ever.
# The lock is Dynamo's own, which `torch.compile` holds while it calls a backend.
TRACING = compile_lock

os.register_at_fork(
    before=TRACING.acquire, after_in_parent=TRACING.release, after_in_child=TRACING.release
)
